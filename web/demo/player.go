package demo

import (
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/session"
)

const (
	maxPlayers = 500
	maxView    = 1280
	fullAmmo   = 8
	fireTime   = 150 * time.Millisecond // between shots
	reloadTime = 700 * time.Millisecond // for each round
	armedTime  = 5 * time.Second
)

// player is an actor with a session, which may be a bot's.
type player struct {
	*actor
	viewer        *interest.Viewer
	width, height float64
	ammo, points  int
	firedAt       time.Time
	loadedAt      time.Time
	// allowance bounds what one player can make the server send to all.
	allowance *rate.Limiter

	deathMonitor, ammoMonitor, scoreMonitor session.Monitor[int]
}

func (g *game) join(s *gateway.Session) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.players) >= maxPlayers {
		return fmt.Errorf("the game has its %d players", maxPlayers)
	}
	d := description{Name: s.Identity(), Kind: "player"}
	if s.Param("bot") != "" {
		d.Kind = "bot"
	}
	viewer, err := g.world.Watch(s, interest.Rect{}) // each step centres it on the player
	if err != nil {
		return err
	}
	a, err := g.spawn(d)
	if err != nil {
		return err
	}
	p := &player{actor: a, viewer: viewer, width: maxView, height: 720, ammo: fullAmmo, allowance: rate.NewLimiter(2, 10)}
	p.monitor(s, g.everyone)
	g.players[s] = p
	_ = s.Send(toJSON(notice{Type: "welcome", ID: a.entity.ID(), Text: a.Name}), controlRoute)
	return g.everyone.Join(s)
}

// leave need not close the viewer, which ends with its session.
func (g *game) leave(s *gateway.Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.players[s]
	if p == nil {
		return
	}
	delete(g.players, s)
	delete(g.actors, p.entity.ID())
	p.entity.Remove()
	o := scoreRoute
	o.Key, o.Remove = p.entity.ID(), true
	_ = g.everyone.Send(nil, o)
}

// halt keeps a player who has lost the connection from walking on.
func (g *game) halt(s *gateway.Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p := g.players[s]; p != nil {
		p.steer(interest.Point{})
	}
}

// monitor says what to send when step finds that a value has changed.
func (p *player) monitor(s *gateway.Session, everyone *gateway.Room) {
	p.deathMonitor.When = func(health int) bool { return health == 0 }
	p.deathMonitor.Send = func(int) error {
		_ = p.entity.Send(toJSON(notice{Type: "death", ID: p.entity.ID(), Text: p.killer}), controlRoute)
		return nil // a retry would tell the others twice
	}
	p.ammoMonitor.Send = func(ammo int) error {
		o := ammoRoute
		if ammo == fullAmmo { // no later count would make up for losing this one
			o.Delivery = session.ReliableSequenced
		}
		return s.Send([]byte{byte(ammo)}, o)
	}
	p.scoreMonitor.Interval = time.Second
	p.scoreMonitor.Send = func(points int) error {
		o := scoreRoute
		o.Key = p.entity.ID()
		_ = everyone.Send(toJSON(score{p.Name, points}), o)
		return nil
	}
}

func (p *player) step(now time.Time) error {
	if p.ammo < fullAmmo && now.Sub(p.loadedAt) >= reloadTime {
		p.ammo, p.loadedAt = p.ammo+1, now
	}
	p.armed = p.health > 0 && now.Sub(p.firedAt) < armedTime
	if p.health > 0 {
		p.deathMonitor.Reset()
	}
	_ = p.deathMonitor.Poll(now, p.health)
	_ = p.ammoMonitor.Poll(now, p.ammo)
	_ = p.scoreMonitor.Poll(now, p.points)
	return p.viewer.SetView(interest.Around(p.at, p.width, p.height))
}

func (p *player) pullTrigger(direction interest.Point, now time.Time) (fired bool) {
	if p.health == 0 || p.ammo == 0 || now.Sub(p.firedAt) < fireTime {
		return false
	}
	p.ammo, p.firedAt, p.loadedAt = p.ammo-1, now, now
	p.heading = math.Atan2(direction.Y, direction.X)
	return true
}
