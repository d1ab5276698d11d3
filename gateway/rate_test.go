package gateway_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

func TestAcksOfADownloadAreNotRateLimited(t *testing.T) {
	onBoth(t, func(t *testing.T, transport session.Transport) {
		p := serve(t, gateway.Config{Limits: gateway.Limits{MessageRate: 20, ByteRate: 2000}}).connect(transport)
		for range 3 {
			must(t, p.server.Send(make([]byte, 1<<20), session.Options{}))
		}
		pass(10 * time.Second)
		if p.wantOpen(t); len(p.got()) != 3 {
			t.Errorf("%d arrived", len(p.got()))
		}
	})
}

func TestAcksThatAnswerNothingAreRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := serve(t, gateway.Config{Limits: gateway.Limits{MessageRate: 20}})
		r := w.dialRaw(session.WebSocket, nil)
		id := r.open().ID
		r.send(bytes.Repeat([]byte{0x30, 4, 0, 0, 0xff, 0}, 100)...)
		pass(2 * time.Second)
		w.record(id).wantClosed(t, session.CodeRateLimited)
	})
}

func TestCatchingUpAfterAnOutageIsNotRateLimited(t *testing.T) {
	onBoth(t, func(t *testing.T, transport session.Transport) {
		w := serve(t, gateway.Config{Limits: gateway.Limits{MessageRate: 100, ByteRate: 10_000}})
		var tunnel atomic.Bool
		p := w.join(client.Config{Transport: transport, Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if tunnel.Load() {
				return nil, errors.New("no signal")
			}
			return w.net.Host("10.0.1.1").Dial(ctx, network, addr)
		}})
		tunnel.Store(true)
		w.net.Cut()
		for range 20 * 50 {
			must(t, p.Send(make([]byte, 100), session.Options{}))
			pass(20 * time.Millisecond)
		}
		tunnel.Store(false)
		pass(10 * time.Second)
		if p.wantOpen(t); len(p.atServer.got()) != 1000 {
			t.Fatalf("%d arrived", len(p.atServer.got()))
		}
		for range 5000 { // more than the time away has earned
			must(t, p.Send(nil, session.Options{}))
		}
		pass(3 * time.Second)
		p.wantClosed(t, session.CodeRateLimited)
	})
}

func TestPiecesOfALargeMessageAreNotMessages(t *testing.T) {
	onBoth(t, func(t *testing.T, transport session.Transport) {
		p := serve(t, gateway.Config{Limits: gateway.Limits{MessageRate: 100}}).connect(transport)
		must(t, p.Send(make([]byte, 1<<20), session.Options{}))
		pass(5 * time.Second)
		if p.wantOpen(t); len(p.atServer.got()) != 1 {
			t.Error("it did not arrive")
		}
	})
}
