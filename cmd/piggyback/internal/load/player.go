package load

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

// headerSize is a message's start: the run's mark, the sender and the message's number
// in 32 bits each, then the microsecond of sending modulo 2³², which is 71 minutes.
const headerSize = 16

// player is one client.
type player struct {
	run     *run
	index   int
	session *client.Session // nil if it could not connect
	sent    atomic.Uint32

	mu    sync.Mutex
	heard []tally // from each of its room, itself included
}

// tally is what has come from one sender.
type tally struct {
	count, newest uint32
	// disordered counts those that came after a newer one, or twice.
	disordered uint32
}

// room returns the players that share p's room, and the index of the first.
func (p *player) room() (players []*player, first int) {
	r := p.run
	first = p.index - p.index%r.PerRoom
	return r.players[first:min(first+r.PerRoom, len(r.players))], first
}

func (p *player) connect(ctx context.Context) error {
	r := p.run
	room := fmt.Sprintf("load-%08x-%d", r.mark, p.index/r.PerRoom)
	token, err := r.Token(fmt.Sprint("load-", p.index), room)
	if err != nil {
		return err
	}
	began := time.Now()
	p.session, err = client.Connect(ctx, r.URLs[p.index%len(r.URLs)], client.Config{
		Token: token, Params: map[string]string{"room": room}, Transport: r.Transport,
		ManualTick: true, OnMessage: p.onMessage,
		OnResume: func(*client.Session) { r.resumes.Add(1) },
		OnEvent: func(_ *client.Session, ev session.Event) {
			if ev.Type == session.EventGap {
				r.gaps.Add(1)
			}
		},
	})
	if err == nil {
		r.connectTimes.add(time.Since(began))
		r.connected.Add(1)
	}
	return err
}

// play sends on a schedule of its own, as players do. Each message is one step of a game.
func (p *player) play(ctx context.Context) {
	r := p.run
	interval := time.Duration(float64(time.Second) / r.Rate)
	data := make([]byte, r.Size)
	binary.BigEndian.PutUint32(data, r.mark)
	binary.BigEndian.PutUint32(data[4:], uint32(p.index))
	o := r.Options
	o.Key = uint32(p.index)
	due := time.Now().Add(rand.N(interval))
	timer := time.NewTimer(time.Until(due))
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		r.lag.add(time.Since(due))
		binary.BigEndian.PutUint32(data[8:], p.sent.Load()+1)
		binary.BigEndian.PutUint32(data[12:], r.now())
		if err := p.session.Send(data, o); err != nil {
			if !errors.Is(err, session.ErrClosed) {
				r.fail(err)
			}
			return
		}
		p.session.Tick()
		p.sent.Add(1)
		r.sent.Add(1)
		due = due.Add(interval)
		timer.Reset(time.Until(due))
	}
}

func (p *player) onMessage(_ *client.Session, m session.Message) {
	r := p.run
	if len(m.Data) < headerSize || binary.BigEndian.Uint32(m.Data) != r.mark {
		return // the game's own
	}
	_, first := p.room()
	sender, number := int(binary.BigEndian.Uint32(m.Data[4:]))-first, binary.BigEndian.Uint32(m.Data[8:])
	r.latency.add(time.Duration(r.now()-binary.BigEndian.Uint32(m.Data[12:])) * time.Microsecond)
	r.received.Add(1)
	r.receivedBytes.Add(uint64(len(m.Data)))
	if sender < 0 || sender >= len(p.heard) {
		return // a game that sends to everyone
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	t := &p.heard[sender]
	if t.count++; number <= t.newest {
		t.disordered++
	}
	t.newest = max(t.newest, number)
}
