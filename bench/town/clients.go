package town

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/piggyback/piggyback/bench/contender"
	"github.com/piggyback/piggyback/bench/trial"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/session"
)

// Stale names the share of players' ticks in which a visible entity was out of date.
const Stale = "stale"

// maxJudged bounds the replay, which compares every player with every entity.
const maxJudged = 200

// player notes what a session gets, and when.
type player struct {
	number int

	mu       sync.Mutex
	arrivals []arrival
	err      error
}

type arrival struct {
	at      int64 // Unix nanoseconds
	entity  uint32
	state   state
	removed bool
}

func (p *player) receive(policy string, m session.Message) {
	a := arrival{at: time.Now().UnixNano(), entity: m.Key, removed: m.Removed}
	var err error
	if !m.Removed && policy != Everything {
		_, m.Data, err = interest.Decode(m.Data)
	}
	if !m.Removed && err == nil {
		a.state, err = parseState(m.Data)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.arrivals, p.err = append(p.arrivals, a), cmp.Or(p.err, err)
}

type clients struct {
	*Work
	window trial.Window
	judged []*player
}

// Connect implements trial.Work.
func (w *Work) Connect(ctx context.Context, addr string) (trial.Clients, error) {
	c := &clients{Work: w}
	every := (w.Sessions + maxJudged - 1) / maxJudged
	for i := 0; i < w.Sessions; i += every {
		c.judged = append(c.judged, &player{number: i})
	}
	return c, trial.ConnectAll(w.Sessions, func(i int) error {
		_, err := contender.Connect(ctx, addr, w.Transport, i, func(m session.Message) {
			if i%every == 0 {
				c.judged[i/every].receive(w.Policy, m)
			}
		})
		return err
	})
}

func (c *clients) Begin(w trial.Window) { c.window = w }

func (c *clients) Finish() (trial.Figures, error) {
	for _, p := range c.judged {
		p.mu.Lock() // for good: what comes now is too late
		if p.err != nil {
			return nil, p.err
		}
	}
	return trial.Figures{Stale: staleShare(newModel(c.Work), c.window, c.judged)}, nil
}
