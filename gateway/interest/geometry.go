package interest

import "fmt"

// Point is a position. Any finite coordinates will do, negative ones too.
type Point struct{ X, Y float64 }

// Rect is a view. It includes its edges.
type Rect struct{ Min, Max Point }

// Around returns the view of this size whose centre is c.
func Around(c Point, width, height float64) Rect {
	return Rect{Point{c.X - width/2, c.Y - height/2}, Point{c.X + width/2, c.Y + height/2}}
}

// Contains reports whether p is in r.
func (r Rect) Contains(p Point) bool {
	return p.X >= r.Min.X && p.X <= r.Max.X && p.Y >= r.Min.Y && p.Y <= r.Max.Y
}

func (r Rect) widen(d float64) Rect {
	return Rect{Point{r.Min.X - d, r.Min.Y - d}, Point{r.Max.X + d, r.Max.Y + d}}
}

func (p Point) finite() bool { return finite(p.X) && finite(p.Y) }

func (r Rect) check() error {
	if !r.Min.finite() || !r.Max.finite() {
		return fmt.Errorf("interest: %w: the view %v is not finite", ErrCoordinates, r)
	}
	if r.Min.X > r.Max.X || r.Min.Y > r.Max.Y {
		return fmt.Errorf("interest: %w: the view %v has Min beyond Max", ErrCoordinates, r)
	}
	return nil
}
