package demo

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/interest"
)

const (
	stepTime = 50 * time.Millisecond
	mapSize  = 4000
	drones   = 120
)

// game is the authority: clients send what they want to do, and are told what happened.
//
// It ignores the errors of its sends. Its messages are small and its options fixed,
// so one fails only for a session that is closing or that refuses even those.
type game struct {
	gateway  *gateway.Gateway
	everyone *gateway.Room // keeps the scores and settings for those who join later
	bots     *bots

	mu       sync.Mutex // callbacks of different sessions run at once, and beside the loop
	world    *interest.World
	actors   map[uint32]*actor
	players  map[*gateway.Session]*player
	lastID   uint32
	settings settings
}

func newGame(gw *gateway.Gateway, b *bots, first settings) (*game, error) {
	world, err := interest.New(interest.Config{Channel: positionRoute.Channel, Margin: 100})
	if err != nil {
		return nil, err
	}
	g := &game{
		gateway: gw, everyone: gw.NewRoom(gateway.RoomConfig{KeepLatest: true}), bots: b,
		world: world, actors: make(map[uint32]*actor), players: make(map[*gateway.Session]*player),
	}
	for range drones {
		if _, err := g.spawn(description{Kind: "drone"}); err != nil {
			return nil, err
		}
	}
	return g, g.apply(first)
}

func (g *game) run(ctx context.Context) error {
	ticker := time.NewTicker(stepTime)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticker.C:
			if err := g.step(now); err != nil {
				return err
			}
		}
	}
}

func (g *game) step(now time.Time) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, a := range g.actors {
		if a.Kind == "drone" && rand.N(40) == 0 {
			a.wander()
		}
		if err := a.step(now); err != nil {
			return err
		}
	}
	for _, p := range g.players {
		if err := p.step(now); err != nil {
			return err
		}
	}
	g.world.Step()
	g.gateway.Tick() // the whole step leaves together
	return nil
}

func (g *game) spawn(d description) (*actor, error) {
	g.lastID++
	a := &actor{description: d}
	a.revive()
	var err error
	if a.entity, err = g.world.Spawn(g.lastID, a.at, toJSON(d), a.appendTo(nil)); err != nil {
		return nil, err
	}
	g.actors[g.lastID] = a
	return a, nil
}

// fire hits the nearest actor in the line of fire.
func (g *game) fire(p *player, direction interest.Point, now time.Time) {
	if !p.pullTrigger(direction, now) {
		return
	}
	var target *actor
	reach := float64(shotRange)
	for _, a := range g.actors {
		if d, crossed := a.distanceAlong(p.at, direction); crossed && d < reach && a != p.actor && a.health > 0 {
			target, reach = a, d
		}
	}
	if target != nil && target.hit(p.Name, now) {
		p.points += target.worth()
	}
	// The shot states its own origin, since the shooter's position may come before or after it.
	_ = p.entity.Send(appendPoint(appendPoint(nil, p.at), advance(p.at, direction, reach)), shotRoute)
}
