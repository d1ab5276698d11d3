package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/session"
)

// MaxBots is the most bots that the demo runs.
const MaxBots = 100

const thinkTime = 400 * time.Millisecond

var botLines = []string{"Anyone near the middle?", "Nice shot.", "Out of ammo again.", "Drones to the north!", "Good game."}

// bots are real clients, which know only what the game sends them.
type bots struct {
	base   client.Config
	wanted atomic.Int32
}

func (b *bots) want(n int) { b.wanted.Store(int32(n)) }

// run starts and stops one bot at a time, until there are as many as wanted.
func (b *bots) run(ctx context.Context, url string) {
	var running sync.WaitGroup
	defer running.Wait()
	var stops []context.CancelFunc
	for sleep(ctx, 20*time.Millisecond) {
		if have, wanted := len(stops), int(b.wanted.Load()); have < wanted {
			life, stop := context.WithCancel(ctx)
			stops = append(stops, stop)
			running.Go(func() { b.keep(life, url, have+1) })
		} else if have > wanted {
			stops[have-1]()
			stops = stops[:have-1]
		}
	}
}

// keep brings a bot back whenever its session ends.
func (b *bots) keep(ctx context.Context, url string, number int) {
	cfg := b.base
	cfg.Params = map[string]string{"name": fmt.Sprint("Bot ", number), "bot": "yes"}
	if number%4 == 0 { // so that the dashboard has both to show
		cfg.Transport = session.WebSocket
	}
	for again := true; again; again = sleep(ctx, time.Second) {
		me := &bot{known: make(map[uint32]sighting)}
		cfg.OnMessage = me.receive
		s, err := client.Connect(ctx, url, cfg)
		if err != nil {
			if ctx.Err() == nil {
				cfg.Logger.Warn("a bot could not connect", "bot", number, "error", err)
			}
			continue
		}
		for s.Context().Err() == nil && sleep(ctx, thinkTime/2+rand.N(thinkTime)) {
			me.think(s)
		}
		s.Close(session.CodeNormal, "")
		<-s.Context().Done()
	}
}

type bot struct {
	mu    sync.Mutex
	id    uint32
	known map[uint32]sighting
	goal  interest.Point
}

type sighting struct {
	description
	state
}

func (b *bot) receive(_ *client.Session, m session.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch channelOf(m.Options()) {
	case channelOf(controlRoute):
		var n notice
		if json.Unmarshal(m.Data, &n) == nil && n.Type == "welcome" {
			b.id = n.ID
		}
	case channelOf(positionRoute):
		if m.Removed {
			delete(b.known, m.Key)
		} else if described, st, err := interest.Decode(m.Data); err == nil && len(st) == stateSize {
			seen := b.known[m.Key]
			if described != nil {
				_ = json.Unmarshal(described, &seen.description)
			}
			seen.state = parseState([stateSize]byte(st))
			b.known[m.Key] = seen
		}
	}
}

// think walks to a goal, and shoots badly at drones and at whoever has been shooting.
func (b *bot) think(s *client.Session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	me, alive := b.known[b.id]
	if !alive {
		return
	}
	distance := func(p interest.Point) float64 { return math.Hypot(p.X-me.at.X, p.Y-me.at.Y) }
	aim := func(input byte, at interest.Point, spread float64) {
		sin, cos := math.Sincos(math.Atan2(at.Y-me.at.Y, at.X-me.at.X) + rand.NormFloat64()*spread)
		_ = s.Send([]byte{input, byte(int8(cos * 127)), byte(int8(sin * 127))}, inputRoute)
	}
	if distance(b.goal) < 200 || b.goal == (interest.Point{}) {
		b.goal = interest.Point{X: mapSize * (0.1 + 0.8*rand.Float64()), Y: mapSize * (0.1 + 0.8*rand.Float64())}
	}
	aim(inputMove, b.goal, 0.2)
	for id, other := range b.known {
		if id != b.id && other.health > 0 && (other.armed || other.Kind == "drone") && distance(other.at) < 320 && rand.N(3) == 0 {
			aim(inputFire, other.at, 0.2)
			break
		}
	}
	if rand.N(1000) == 0 {
		_ = s.Send([]byte(botLines[rand.N(len(botLines))]), chatRoute)
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
