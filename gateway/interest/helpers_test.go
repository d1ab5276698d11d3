package interest_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/internal/testnet"
	"github.com/piggyback/piggyback/session"
)

const (
	channel  = 3
	stepTime = 50 * time.Millisecond
)

var screen = interest.Around(interest.Point{}, 200, 100)

func at(x, y float64) interest.Point { return interest.Point{X: x, Y: y} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a world on a real gateway, a simulated network and a virtual clock.
type rig struct {
	*interest.World
	t   *testing.T
	gw  *gateway.Gateway
	net *testnet.Net
}

func run(t *testing.T, cfg interest.Config, test func(*testing.T, *rig)) {
	t.Helper()
	runSeeded(t, 1, cfg, test)
}

func runSeeded(t *testing.T, seed uint64, cfg interest.Config, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cfg.Channel = channel
		world, err := interest.New(cfg)
		must(t, err)
		gw, err := gateway.New(gateway.Config{ManualTick: true, Logger: slog.New(slog.DiscardHandler)})
		must(t, err)
		r := &rig{World: world, t: t, gw: gw, net: testnet.New(seed)}
		tcp, udp := r.net.Listen()
		served := make(chan error)
		go func() { served <- gw.Serve(t.Context(), tcp, udp) }()
		t.Cleanup(func() {
			must(t, <-served)
			time.Sleep(time.Minute) // for clients to give up
		})
		synctest.Wait()
		test(t, r)
	})
}

func onBothPolicies(t *testing.T, cfg interest.Config, test func(*testing.T, *rig)) {
	for _, cfg.Policy = range []interest.Policy{interest.Exact, interest.Flag} {
		t.Run(cfg.Policy.String(), func(t *testing.T) { run(t, cfg, test) })
	}
}

// steps runs n steps, each followed by the time until the next.
func (r *rig) steps(n int) {
	for range n {
		r.Step()
		r.gw.Tick()
		time.Sleep(stepTime)
		synctest.Wait()
	}
}

// spawn adds an entity whose state is its position.
func (r *rig) spawn(id uint32, p interest.Point) *interest.Entity {
	r.t.Helper()
	e, err := r.Spawn(id, p, fmt.Append(nil, "npc ", id), fmt.Append(nil, p))
	must(r.t, err)
	return e
}

func (r *rig) move(e *interest.Entity, p interest.Point) {
	r.t.Helper()
	must(r.t, e.Update(p, fmt.Append(nil, p)))
}

type replica struct{ description, state string }

// player is a viewer, and what its client holds.
type player struct {
	*interest.Viewer
	client *client.Session
	t      *testing.T

	mu       sync.Mutex
	held     map[uint32]replica
	messages []session.Message
	// check, if set, is shown each entity as it changes.
	check func(id uint32, r replica)
}

func (r *rig) watch(view interest.Rect) *player {
	r.t.Helper()
	return r.watchWith(client.Config{Transport: session.WebTransport}, view)
}

func (r *rig) watchWith(cfg client.Config, view interest.Rect) *player {
	r.t.Helper()
	p, host := &player{t: r.t, held: make(map[uint32]replica)}, r.net.Host("10.0.1.1")
	cfg.Dial, cfg.ListenPacket, cfg.OnMessage = host.Dial, host.ListenPacket, p.receive
	var err error
	p.client, err = client.Connect(context.Background(), testnet.URL, cfg)
	must(r.t, err)
	p.Viewer, err = r.Watch(r.gw.Session(p.client.ID()), view)
	must(r.t, err)
	return p
}

func (p *player) receive(_ *client.Session, m session.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.messages = append(p.messages, m)
	if m.Delivery != session.Latest || m.Channel != channel {
		return
	}
	if m.Removed {
		delete(p.held, m.Key)
		return
	}
	description, state, err := interest.Decode(m.Data)
	r, known := p.held[m.Key]
	if err != nil || description == nil && !known {
		p.t.Errorf("entity %d came without its description: %q, %v", m.Key, m.Data, err)
	}
	if r.state = string(state); description != nil {
		r.description = string(description)
	}
	if p.held[m.Key] = r; p.check != nil {
		p.check(m.Key, r)
	}
}

func (p *player) holds() map[uint32]replica {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.held)
}

// take returns the messages that have come since it was last called.
func (p *player) take() (messages []session.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	messages, p.messages = p.messages, nil
	return messages
}

func (p *player) wantAt(id uint32, want interest.Point) {
	p.t.Helper()
	if got := p.holds()[id].state; got != fmt.Sprint(want) {
		p.t.Fatalf("the client has entity %d at %q, want %v", id, got, want)
	}
}

func (p *player) wantGone(id uint32) {
	p.t.Helper()
	if got, held := p.holds()[id]; held {
		p.t.Fatalf("the client still has entity %d: %v", id, got)
	}
}

func (p *player) wantSilence() {
	p.t.Helper()
	if got := p.take(); len(got) > 0 {
		p.t.Fatalf("the client got %d messages, the first %+v", len(got), got[0])
	}
}

func (p *player) walkTo(centre interest.Point) {
	p.t.Helper()
	must(p.t, p.SetView(interest.Around(centre, 200, 100)))
}
