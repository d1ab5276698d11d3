package transport

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/piggyback/piggyback/internal/protocol"
	"github.com/piggyback/piggyback/session"
)

type writeOnlyConn struct{ write func() }

func (writeOnlyConn) Transport() session.Transport   { return session.WebSocket }
func (writeOnlyConn) Greeting() ([]byte, error)      { return nil, nil }
func (writeOnlyConn) Read(func([]byte), func(error)) {}
func (writeOnlyConn) Close()                         {}
func (c writeOnlyConn) Write(*protocol.Output) error { c.write(); return nil }

type deafOwner struct{ Owner }

func (deafOwner) Connected()                       {}
func (deafOwner) Closed(*session.CloseError, bool) {}

func TestBlockedWritesHoldUpNoOtherLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, _ := protocol.NewConfig(session.Tuning{}, true)
		g, unblock := NewGroup(Settings{Protocol: cfg}), make(chan struct{})
		defer close(unblock)
		m := protocol.Share(0, []byte("step"), &session.Options{})
		var written atomic.Int32
		var ticked atomic.Bool
		for i := range 200 {
			s := g.NewSession(deafOwner{}, cfg.Limits, 0, 0)
			defer s.Abandon(goodbye())
			conn := writeOnlyConn{func() {
				if written.Add(1); i%2 == 0 && ticked.Load() {
					<-unblock
				}
			}}
			if why := s.Attach(conn, 0, func(*protocol.Endpoint, int64) []byte { return nil }); why != nil {
				t.Fatal(why)
			}
			synctest.Wait()
			if err := s.SendShared(m, nil); err != nil {
				t.Fatal(err)
			}
		}
		written.Store(0)
		ticked.Store(true)
		g.Tick()
		if synctest.Wait(); written.Load() != 200 {
			t.Errorf("%d links were written to", written.Load())
		}
	})
}
