package load

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"testing"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/session"
)

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	var h histogram
	if h.quantile(0.5) != 0 {
		t.Error("an empty histogram has a median")
	}
	for i := range 100_000 {
		h.add(time.Duration(i+1) * 10 * time.Microsecond)
	}
	for _, q := range []float64{0.0001, 0.5, 0.99, 1} {
		if got := h.quantile(q); math.Abs(got-1000*q) > 10*q {
			t.Errorf("quantile %v is %v ms", q, got)
		}
	}
}

// Each gateway echoes, and does one thing wrong to each of two clients.
func TestFaultsAreCounted(t *testing.T) {
	for name, c := range map[string]struct {
		delivery session.Delivery
		copies   func(number uint32) int
		want     Counts
		problems int
	}{
		"none":       {session.Ordered, func(uint32) int { return 1 }, Counts{}, 0},
		"lost":       {session.Ordered, at(2, 0), Counts{Lost: 2}, 1},
		"allowed":    {session.Unreliable, at(2, 0), Counts{Lost: 2}, 0},
		"superseded": {session.ReliableSequenced, at(1, 0), Counts{Superseded: 2}, 0},
		"duplicated": {session.Reliable, at(2, 2), Counts{Duplicated: 2}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gw, err := gateway.New(gateway.Config{OnMessage: func(s *gateway.Session, m session.Message) {
				for range c.copies(binary.BigEndian.Uint32(m.Data[8:])) {
					_ = s.Send(m.Data, m.Options())
				}
			}})
			tcp, udp, listenErr := gateway.Listen("127.0.0.1:0")
			if err != nil || listenErr != nil {
				t.Fatal(err, listenErr)
			}
			go func() { _ = gw.Serve(t.Context(), tcp, udp) }()
			r, err := Run(context.Background(), Config{
				URLs: []string{"http://" + tcp.Addr().String()}, Clients: 2, PerRoom: 2, ConnectRate: 100, Transport: session.WebSocket,
				Token: func(_, _ string) (string, error) { return "", nil }, Progress: io.Discard,
				Rate: 100, Size: 16, Duration: time.Second, Options: session.Options{Delivery: c.delivery},
			})
			if err != nil {
				t.Fatal(err)
			}
			if c.want.Pattern, c.want.Expected = "echo", r.Sent; r.Counts != c.want || len(r.Problems) != c.problems {
				t.Errorf("got %+v and %q, want %+v", r.Counts, r.Problems, c.want)
			}
		})
	}
}

func at(faulty uint32, copies int) func(uint32) int {
	return func(number uint32) int {
		if number == faulty {
			return copies
		}
		return 1
	}
}
