package protocol

import (
	"strings"
	"testing"

	"github.com/piggyback/piggyback/session"
)

// simFrame builds a frame of varints, which below 128 are plain bytes, and strings.
func simFrame(typ byte, fields ...any) []byte {
	var body []byte
	for _, field := range fields {
		if text, ok := field.(string); ok {
			body = append(body, text...)
		} else {
			body = appendVarint(body, int64(field.(int)))
		}
	}
	return appendFrame(nil, typ, body)
}

const simLatestTag = "\xa0"

func TestMalformedBytesCloseWithAReason(t *testing.T) {
	var flood, keys []byte
	for i := range 50 {
		flood = append(flood, simFrame(0, i, 0, 0, 0, 3000, strings.Repeat("x", 3000))...)
		keys = append(keys, simFrame(LaneDatagram, i, 0, simLatestTag, 0, 0, i, 1)...)
	}
	for want, data := range map[string][]byte{
		"(protocol): a frame is cut short":          {0, 5, 0},
		"(protocol): a frame is longer":             {0, 0xff, 0xff, 1},
		"(protocol): unexpected frame type 0x31":    simFrame(typeHello),
		"(protocol): a batch's header":              simFrame(LaneDatagram, 1, 2),
		"(protocol): lane 3 skipped batch 0":        simFrame(3, 1),
		"(protocol): a run's header":                simFrame(0, 0, 0, 0, 2, 0), // before time began
		"(protocol): lane 0 cannot carry":           simFrame(0, 0, 1, 0, 0, 0),
		"(protocol): lane 37 cannot carry":          simFrame(laneEvents, 0, "\xc0", 0, 0, 0),
		"(protocol): a client cannot speak":         simFrame(0, 0, 0, 0, 1, 7, 0),
		"(protocol): a message does not parse":      simFrame(LaneDatagram, 0, 0, 0x60, 0, 0, 5, "x"),
		"(protocol): more than the window":          flood,
		"(protocol): an ack does not parse":         simFrame(typeAck, 0, 0, "\xff", 1, 1000, 1),
		"or covers what was never sent":             simFrame(typeAck, 0, 1<<30, "\xff", 0),
		"(protocol): a close frame does not parse":  simFrame(typeClose, 1<<16),
		"(too-large): a message of 3001 bytes, and": simFrame(0, 0, 0, 0, 0, 3001),
		"(too-many-keys): more than 4 live keys":    keys,
	} {
		s, _ := simVictim(simGateway)
		s.Receive(0, data)
		if why := s.Closing(); why == nil || !strings.Contains(why.Error(), want) || s.Backlog() != 0 {
			t.Errorf("closed with %v, want %q", why, want)
		}
	}
}

func TestExtensionFramesAreSkipped(t *testing.T) {
	s, _ := simVictim(simGateway)
	if s.Receive(0, append(simFrame(typeExtension, "later"), simFrame(0, 0, 0, 0, 0, 0)...)); len(s.unread) != 1 {
		t.Errorf("%d messages arrived, and closing is %v", len(s.unread), s.Closing())
	}
}

func TestAClientCannotClaimTheFuture(t *testing.T) {
	r := newSimRig(t, session.Tuning{})
	var sentAt []int64
	r.gateway.onMessage = func(m session.Message) { sentAt = append(sentAt, m.SentAt.UnixMilli()) }
	r.gateway.Receive(r.now, simFrame(0, 0, 0, 0, 1<<48, 0))
	simEqual(t, sentAt, simStart+r.now)
}

func TestRemovingAKeyOverAndOverTakesNoMemory(t *testing.T) {
	s, _ := simVictim(simGateway)
	for i := range 1000 { // the floor stays at 0
		s.Receive(0, simFrame(LaneDatagram, i, i, simLatestTag, 0, 0, 7, i%2))
	}
	if keys := s.in.keys; len(keys.removed) != 1 || len(keys.states) != 1 {
		t.Errorf("%d tombstones for %d keys", len(keys.removed), len(keys.states))
	}
}

func TestBadGreetingsAreRefused(t *testing.T) {
	const limits = `"limits":{"maxMessage":1,"maxKeys":1,"window":200000}`
	for want, frame := range map[string][]byte{
		"a frame is cut short":           nil,
		"is not a welcome":               simFrame(typeHello, "{}"),
		"(version): protocol version 2":  simFrame(typeWelcome, `{"version":2,"limits":"different"}`),
		"the welcome does not parse":     simFrame(typeWelcome, "{"),
		"limits must be positive":        simFrame(typeWelcome, `{"version":1,"silenceTimeout":1}`),
		"times are out of range":         simFrame(typeWelcome, `{"version":1,"silenceTimeout":9223372036854775807,`+limits+`}`),
		"(unauthorized): token expired":  CloseFrame(&session.CloseError{Code: session.CodeUnauthorized, Reason: "token expired"}),
		": x" + strings.Repeat("é", 499): CloseFrame(&session.CloseError{Reason: "x" + strings.Repeat("é", 600)}),
	} {
		if _, err := ParseWelcome(frame); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkRiseOfTheFloor costs the same however many removed keys wait above it.
func BenchmarkRiseOfTheFloor(b *testing.B) {
	var table keyTable
	for id := range keyID(131_072) {
		table.set(id, maxVarint, true, false)
	}
	for floor := int64(0); b.Loop(); floor++ {
		table.set(1<<20, floor+1, true, false)
		table.forget(floor + 1)
	}
}
