package gateway_test

import (
	"context"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

func TestShutdownDrainsAndSaysWhy(t *testing.T) {
	onBoth(t, func(t *testing.T, transport session.Transport) {
		saved := false
		w := serve(t, gateway.Config{OnClose: func(*gateway.Session, error) { time.Sleep(time.Second); saved = true }})
		p := w.connect(transport)
		must(t, p.server.Send(make([]byte, 500_000), session.Options{Priority: session.Low}))
		must(t, p.server.Send([]byte("last"), session.Options{Priority: session.None}))
		must(t, p.Send([]byte("on its way"), session.Options{Priority: session.Immediate}))
		must(t, w.stop())
		if !saved {
			t.Error("Serve returned before OnClose")
		}
		pass(time.Second)
		if p.wantClosed(t, session.CodeShutdown); len(p.got()) != 2 || len(p.atServer.got()) != 1 {
			t.Errorf("%d and %d messages arrived", len(p.got()), len(p.atServer.got()))
		}
	})
}

func TestShutdownGivesUpOnACallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w *world
		result := make(chan error)
		w = serve(t, gateway.Config{OnMessage: func(*gateway.Session, session.Message) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			result <- w.Shutdown(ctx)
		}})
		p := w.connect(session.WebSocket)
		must(t, p.Send(nil, session.Options{}))
		if <-result == nil {
			t.Error("Shutdown cannot have seen its own caller's OnClose")
		}
		p.wantClosed(t, session.CodeShutdown)
	})
}

func TestRestartUnder500Clients(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := serve(t, gateway.Config{Limits: gateway.Limits{SessionsPerAddress: 500}})
		var players []*player
		for n := range 500 {
			players = append(players, old.connect(transports[min(n%10, 1)]))
		}
		must(t, old.stop())
		pass(time.Second)

		var mu sync.Mutex
		var connecting sync.WaitGroup
		attempts, start := map[time.Duration]int{}, time.Now()
		for _, p := range players {
			p.wantClosed(t, session.CodeShutdown)
			connecting.Go(func() {
				_, err := old.try("10.0.1.1", client.Config{
					Transport: session.WebSocket,
					Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
						mu.Lock()
						attempts[time.Since(start).Truncate(100*time.Millisecond)]++
						mu.Unlock()
						return old.net.Host("10.0.1.1").Dial(ctx, network, addr)
					},
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(4 * time.Second)
		restarted := serveOn(t, old.net, gateway.Config{Limits: gateway.Limits{SessionsPerAddress: 500}})
		connecting.Wait()
		total := 0
		for at, n := range attempts {
			if total += n; at >= 4*time.Second && n > 50 {
				t.Errorf("%d clients came in the 100 ms after %v", n, at)
			}
		}
		if len(restarted.Sessions()) != 500 || total > 8*500 {
			t.Errorf("%d sessions after %d attempts", len(restarted.Sessions()), total)
		}
	})
}

func TestConnectGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := serve(t, gateway.Config{})
		must(t, w.stop())
		start := time.Now()
		_, err := w.try("10.0.1.1", client.Config{})
		if wantCode(t, err, session.CodeUnreachable); time.Since(start) != 10*time.Second {
			t.Errorf("after %v", time.Since(start))
		}
	})
}

func TestShutdownWithNothingToWaitForIgnoresItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	gw, err := gateway.New(gateway.Config{})
	must(t, err)
	for range 50 {
		must(t, gw.Shutdown(ctx))
	}
}
