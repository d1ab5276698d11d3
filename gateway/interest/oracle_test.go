package interest_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/internal/testnet"
	"github.com/piggyback/piggyback/session"
)

const margin, hysteresis, ids = 15, 10, 60

// thing is the oracle's entity. Its state begins with its description, so a client
// can tell at any moment whether the two belong together.
type thing struct {
	entity *interest.Entity
	at     interest.Point
	replica
	stealthy bool
}

// watcher is the oracle's viewer.
type watcher struct {
	*player
	view   interest.Rect
	keen   bool // it sees the stealthy
	seen   map[*thing]bool
	hooked map[*thing]bool
	// allowed holds every state that it was ever entitled to.
	allowed map[string]bool
}

// oracle plays a random game, and works out by brute force what each client should have.
type oracle struct {
	*rig
	*rand.Rand
	things   map[uint32]*thing
	watchers []*watcher
	serial   int
}

func (o *oracle) anywhere() interest.Point {
	return at(float64(o.IntN(900)-450), float64(o.IntN(600)-300))
}

func (o *oracle) near(p interest.Point) interest.Point {
	return at(p.X+float64(o.IntN(41)-20), p.Y+float64(o.IntN(41)-20))
}

func (o *oracle) change(th *thing, describe bool) {
	o.serial++
	if describe {
		th.description = fmt.Sprint("d", o.serial)
	}
	th.state = fmt.Sprint(th.description, "/", o.serial)
}

func (o *oracle) act() {
	id, w := o.Uint32N(ids), o.watchers[o.IntN(len(o.watchers))]
	th, dice := o.things[id], o.IntN(100)
	switch {
	case dice < 10:
		w.view = interest.Around(o.near(at((w.view.Min.X+w.view.Max.X)/2, (w.view.Min.Y+w.view.Max.Y)/2)),
			w.view.Max.X-w.view.Min.X, w.view.Max.Y-w.view.Min.Y)
		must(o.t, w.SetView(w.view))
	case dice < 13:
		w.view = interest.Around(o.anywhere(), float64(2*o.IntN(300)), float64(2*o.IntN(200)))
		must(o.t, w.SetView(w.view))
	case dice < 18 && th != nil:
		th.entity.Remove()
		delete(o.things, id)
	case dice < 24 || th == nil:
		heir := &thing{at: o.anywhere()}
		if th != nil {
			th.entity.Remove()
			heir.at = o.near(th.at)
		}
		o.change(heir, true)
		var err error
		heir.entity, err = o.Spawn(id, heir.at, []byte(heir.description), []byte(heir.state))
		must(o.t, err)
		heir.entity.Data, o.things[id] = heir, heir
	case dice < 32:
		th.stealthy = !th.stealthy
	default:
		if th.at = o.near(th.at); dice < 42 {
			th.at = o.anywhere()
		}
		o.change(th, dice > 92)
		must(o.t, th.entity.Describe([]byte(th.description)))
		must(o.t, th.entity.Update(th.at, []byte(th.state)))
	}
}

func (w *watcher) within(p interest.Point, d float64) bool {
	return w.view.Min.X-d <= p.X && p.X <= w.view.Max.X+d && w.view.Min.Y-d <= p.Y && p.Y <= w.view.Max.Y+d
}

// expect returns what w should hold once all has arrived.
func (o *oracle) expect(w *watcher) map[uint32]replica {
	want := make(map[uint32]replica)
	for id, th := range o.things {
		if w.seen[th] || o.Policy() == interest.Flag && (w.keen || !th.stealthy) {
			want[id] = th.replica
		}
	}
	return want
}

func (o *oracle) step() {
	for _, w := range o.watchers {
		seen := make(map[*thing]bool)
		for _, th := range o.things {
			if (w.keen || !th.stealthy) && (w.within(th.at, margin) || w.seen[th] && w.within(th.at, margin+hysteresis)) {
				seen[th] = true
			}
		}
		w.seen = seen
		w.mu.Lock()
		for _, r := range o.expect(w) {
			w.allowed[r.state] = true
		}
		w.mu.Unlock()
	}
	o.steps(1)
	for _, w := range o.watchers {
		if !maps.Equal(w.hooked, w.seen) {
			o.t.Fatalf("by the hooks a viewer sees %d entities, and by the oracle %d", len(w.hooked), len(w.seen))
		}
		for id, th := range o.things {
			if w.Sees(th.entity) != w.seen[th] {
				o.t.Fatalf("Sees is wrong about entity %d", id)
			}
		}
	}
}

// compare allows Flag to be behind on what is off the screen, unless all has been flushed.
func (o *oracle) compare(flushed bool, wasAt map[string]interest.Point) {
	o.t.Helper()
	for n, w := range o.watchers {
		got, want := w.holds(), o.expect(w)
		for id := range uint32(ids) {
			drawn := got[id].state != "" && w.within(wasAt[got[id].state], 0)
			if got[id] != want[id] && (flushed || o.Policy() == interest.Exact || w.seen[o.things[id]] || drawn) {
				o.t.Fatalf("under %v client %d has entity %d as %q, want %q", o.Policy(), n, id, got[id], want[id])
			}
		}
	}
}

func (o *oracle) addWatcher(transport session.Transport) {
	w := &watcher{view: screen, keen: len(o.watchers) == 0, hooked: make(map[*thing]bool), allowed: make(map[string]bool)}
	w.player = o.watchWith(client.Config{Transport: transport}, w.view)
	w.Data = w
	w.check = func(id uint32, r replica) {
		if !strings.HasPrefix(r.state, r.description+"/") || !w.allowed[r.state] {
			o.t.Errorf("a client has entity %d as %q, allowed: %v", id, r, w.allowed[r.state])
		}
	}
	o.watchers = append(o.watchers, w)
}

func TestBothPoliciesMatchABruteForceOracle(t *testing.T) {
	hook := func(enter bool) func(*interest.Viewer, *interest.Entity) {
		return func(v *interest.Viewer, e *interest.Entity) {
			hooked, th := v.Data.(*watcher).hooked, e.Data.(*thing)
			if hooked[th] == enter {
				t.Errorf("entity %d entered or left twice", e.ID())
			}
			if delete(hooked, th); enter {
				hooked[th] = true
			}
		}
	}
	for seed := range uint64(6) {
		cfg := interest.Config{
			Policy: interest.Policy(seed % 2), Margin: margin, Hysteresis: hysteresis, CellSize: []float64{40, 100, 1000}[seed%3],
			OnEnter: hook(true), OnLeave: hook(false),
			Visible: func(v *interest.Viewer, e *interest.Entity) bool {
				return v.Data.(*watcher).keen || !e.Data.(*thing).stealthy
			},
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			runSeeded(t, seed, cfg, func(t *testing.T, r *rig) { playAgainstOracle(t, r, seed) })
		})
	}
}

func playAgainstOracle(t *testing.T, r *rig, seed uint64) {
	o := &oracle{rig: r, Rand: rand.New(rand.NewPCG(seed, 0)), things: make(map[uint32]*thing)}
	for _, transport := range []session.Transport{session.WebTransport, session.WebTransport, session.WebSocket} {
		o.addWatcher(transport)
	}
	wasAt := make(map[string]interest.Point)
	play := func() {
		for range o.IntN(4) * o.IntN(12) { // many steps are quiet, where Flag has nothing to ride on
			o.act()
		}
		if o.IntN(60) == 0 {
			must(t, o.SetPolicy(1-o.Policy()))
		}
		for _, th := range o.things {
			wasAt[th.state] = th.at
		}
		o.step()
	}

	// On a clean link every step has arrived before the next.
	r.net.Set(testnet.Faults{Delay: 2 * time.Millisecond})
	for range 150 {
		play()
		o.compare(false, wasAt)
	}

	for range 2 {
		r.net.Set(testnet.Faults{Delay: 40 * time.Millisecond, Jitter: 80 * time.Millisecond, Loss: 0.2, Repeat: 0.05})
		for i := range 100 {
			if play(); i%30 == 29 {
				o.watchers[i/30].Session().Cut()
			}
		}
		r.net.Set(testnet.Faults{Delay: 2 * time.Millisecond})
		o.step()
		o.steps(300)
		o.compare(false, wasAt)
		for _, w := range o.watchers {
			w.Session().Flush()
		}
		time.Sleep(time.Second)
		o.compare(true, wasAt)
	}

	var total session.Counters
	for _, w := range o.watchers {
		total.Add(w.Session().Stats().Counters)
	}
	if total.Resumes < 3 || total.DatagramsLost < 20 {
		t.Errorf("the link was too kind: %d resumes and %d losses", total.Resumes, total.DatagramsLost)
	}
}
