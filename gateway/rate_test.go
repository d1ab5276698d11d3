package gateway_test

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/piggyback/piggyback/gateway"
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
