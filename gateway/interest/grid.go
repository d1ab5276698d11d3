package interest

import "math"

// grid finds entities by place. Cells are hashed into buckets, each a list through
// the entities themselves, so the map needs no bounds, memory follows the number of
// entities, and moving allocates nothing.
type grid struct {
	cellSize float64
	buckets  []*Entity // a power of two, and at least twice len(all)
	all      []*Entity
}

type cell struct{ x, y int32 }

func newGrid(cellSize float64) grid { return grid{cellSize: cellSize, buckets: make([]*Entity, 64)} }

// cellOf lets the outermost cells take all that lies beyond them.
func (g *grid) cellOf(p Point) cell {
	const edge = 1 << 30
	index := func(x float64) int32 { return int32(max(-edge, min(edge, math.Floor(x/g.cellSize)))) }
	return cell{index(p.X), index(p.Y)}
}

// bucket scatters the rows, and keeps a row's cells side by side in memory.
func (g *grid) bucket(c cell) **Entity {
	row := uint32(uint64(c.y) * 0x9e3779b97f4a7c15 >> 32)
	return &g.buckets[(row+uint32(c.x))&uint32(len(g.buckets)-1)]
}

func (g *grid) add(e *Entity) {
	if len(g.all) >= len(g.buckets)/2 {
		g.buckets = make([]*Entity, 2*len(g.buckets))
		for _, other := range g.all {
			g.link(other)
		}
	}
	e.index, e.cell = len(g.all), g.cellOf(e.at)
	g.all = append(g.all, e)
	g.link(e)
}

func (g *grid) remove(e *Entity) {
	g.unlink(e)
	last := len(g.all) - 1
	g.all[e.index] = g.all[last]
	g.all[e.index].index = e.index
	g.all[last] = nil
	g.all = g.all[:last]
}

func (g *grid) move(e *Entity, to Point) {
	e.at = to
	if c := g.cellOf(to); c != e.cell {
		g.unlink(e)
		e.cell = c
		g.link(e)
	}
}

func (g *grid) link(e *Entity) {
	head := g.bucket(e.cell)
	if e.next = *head; e.next != nil {
		e.next.from = &e.next
	}
	*head, e.from = e, head
}

func (g *grid) unlink(e *Entity) {
	if *e.from = e.next; e.next != nil {
		e.next.from = e.from
	}
	e.next, e.from = nil, nil
}

// discover appends the entities in r that do not bear this visit's mark, and marks
// them. However large r is, it looks at no more cells than there are entities.
func (g *grid) discover(found []*Entity, r Rect, visit uint64) []*Entity {
	low, high := g.cellOf(r.Min), g.cellOf(r.Max)
	if (int64(high.x)-int64(low.x)+1)*(int64(high.y)-int64(low.y)+1) > int64(len(g.all)) {
		for _, e := range g.all {
			if e.visit != visit && r.Contains(e.at) {
				e.visit, found = visit, append(found, e)
			}
		}
		return found
	}
	for y := low.y; y <= high.y; y++ {
		for x := low.x; x <= high.x; x++ {
			for e := *g.bucket(cell{x, y}); e != nil; e = e.next {
				// Each test alone is a coin toss. Together they are one branch, seldom taken.
				if bit(e.visit != visit)&bit(e.at.X >= r.Min.X)&bit(e.at.X <= r.Max.X)&bit(e.at.Y >= r.Min.Y)&bit(e.at.Y <= r.Max.Y) != 0 {
					e.visit, found = visit, append(found, e)
				}
			}
		}
	}
	return found
}

// bit compiles to code without a branch.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
