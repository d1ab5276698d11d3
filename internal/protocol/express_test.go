package protocol

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/piggyback/piggyback/session"
)

// twin is a gateway and a client that writes down what it gets.
type twin struct {
	gateway, client *Endpoint
	got             []string
	costs           []Cost
	flushed         string
}

func newTwin(tuning session.Tuning) *twin {
	w, cfg := new(twin), simConfig(tuning, true)
	w.gateway = New(cfg, cfg.Limits, w, 0, 0)
	w.client = New(simConfig(tuning, false), cfg.Limits, w, 0, 0)
	w.gateway.Tracer = w
	w.gateway.Attach(0)
	w.client.Attach(0)
	return w
}

func (w *twin) Message(m session.Message, cost Cost) {
	w.got, w.costs = append(w.got, fmt.Sprintf("%v %d: %+v", m.Delivery, m.Channel, m)), append(w.costs, cost)
}
func (*twin) Event(session.Event, Cost)                      {}
func (*twin) Receipt(func(session.Outcome), session.Outcome) {}

func (w *twin) Flushed(f *session.Flush) {
	if f.Cause == session.CauseTick {
		w.flushed = fmt.Sprint(*f)
	}
}
func (*twin) Dropped(session.Summary, session.Outcome) {}
func (*twin) Received(session.Summary)                 {}

// carry delivers out, but for its datagrams if they are lost, and then the answer.
func (w *twin) carry(now int64, out *Output, lost bool) {
	w.got, w.costs = nil, nil
	for lane, frames := range out.All {
		if lane != LaneDatagram || !lost {
			w.client.Receive(now+5, frames)
		}
	}
	for _, cost := range w.costs {
		w.client.Consume(now+5, cost)
	}
	_ = w.client.Poll(now+5, out)
	w.gateway.Receive(now+10, out.Data)
	slices.Sort(w.got)
}

func randomStep(r *rand.Rand, now int64, room Headroom) (step []*Shared) {
	odd := r.IntN(4) == 0 // with messages that Express must leave to the buffer
	// The kinds and keys stay the same for a second, as in many games.
	kinds := rand.New(rand.NewPCG(uint64(now/1000), 0))
	if odd {
		kinds = r
	}
	for _, key := range kinds.Perm(60)[:1+kinds.IntN(60)] {
		o := session.Options{Delivery: session.Latest, Key: uint32(key), From: uint32(key / 50)}
		data := slices.Repeat([]byte{byte(r.Uint32())}, r.IntN(40))
		switch n := kinds.IntN(40); {
		case n < 8:
			o = session.Options{Channel: n % 2}
		case n < 10:
			o = session.Options{Delivery: session.Unreliable}
		case !odd:
		case n == 10:
			o.Remove = true
		case n == 11:
			o.Key = 0
		case n == 12:
			o.Delivery = session.Sequenced
		case n == 13:
			data = make([]byte, 1200)
		}
		if m := Share(now+int64(len(step)/10), data, &o); room.Take(m) {
			step = append(step, m)
		}
	}
	return step
}

func TestExpressEqualsTheWayThroughTheBuffer(t *testing.T) {
	expressed, buffered := 0, 0
	for seed := range uint64(8) {
		r, fast, slow := rand.New(rand.NewPCG(seed, 0)), newTwin(session.Tuning{}), newTwin(session.Tuning{})
		for now := int64(50); now < 10_000; now += 50 {
			step, lost := randomStep(r, now-10, fast.gateway.Headroom(4096)), r.IntN(10) == 0
			for _, w := range []*twin{fast, slow} {
				var out Output
				sent := false
				if w == fast {
					sent, _ = w.gateway.Express(now, step, &out)
				}
				if sent {
					expressed++
				} else {
					buffered++
					for _, m := range step {
						_ = w.gateway.Send(m.At(), m.Data(), m.Options(), true)
					}
					w.gateway.Tick(now)
					_ = w.gateway.Poll(now, &out)
				}
				w.carry(now, &out, lost)
			}
			if !slices.Equal(fast.got, slow.got) || fast.client.Closing() != nil {
				t.Fatalf("seed %d at %d: %v\n%q\n%q", seed, now, fast.client.Closing(), fast.got, slow.got)
			}
			if fast.flushed != slow.flushed {
				t.Fatalf("seed %d at %d:\n%s\n%s", seed, now, fast.flushed, slow.flushed)
			}
			if now%350 != 0 { // Stats records the step, which must mostly be left to the acks
				continue
			}
			if a, b := fast.gateway.Stats(now), slow.gateway.Stats(now); a != b {
				t.Fatalf("seed %d at %d:\n%+v\n%+v", seed, now, a, b)
			}
		}
	}
	if expressed < buffered/10 {
		t.Errorf("only %d steps were express, and %d were not", expressed, buffered)
	}
}

func TestHeadroomEndsBeforeAnyLimit(t *testing.T) {
	for name, tuning := range map[string]session.Tuning{
		"keys": {MaxKeys: 5}, "flush": {FlushBytes: 200}, "backlog": {MaxBacklog: 500}, "size": {MaxMessage: 20},
	} {
		e := newTwin(tuning).gateway
		room, taken := e.Headroom(1<<20), 0
		for ; ; taken++ {
			m := Share(0, make([]byte, 10+taken), &session.Options{Delivery: session.Latest, Key: uint32(taken)})
			if !room.Take(m) {
				break
			}
			if err := e.Send(0, m.Data(), m.Options(), true); err != nil || e.Departures() > 0 {
				t.Fatalf("%s: message %d gave %v and %d departures", name, taken, err, e.Departures())
			}
		}
		if taken < 5 {
			t.Errorf("%s: room for only %d", name, taken)
		}
	}
}
