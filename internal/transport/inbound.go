package transport

import (
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/piggyback/piggyback/internal/protocol"
	"github.com/piggyback/piggyback/session"
)

// burstSeconds of a rate may come at once, as they do when a link recovers.
const burstSeconds = 3

// inboundLimit bounds how fast a peer sends. A nil limiter allows everything.
type inboundLimit struct{ messages, bytes *rate.Limiter }

func newInboundLimit(messages, bytes int) inboundLimit {
	var l inboundLimit
	if messages > 0 {
		l.messages = rate.NewLimiter(rate.Limit(messages), burstSeconds*messages)
	}
	if bytes > 0 {
		l.bytes = rate.NewLimiter(rate.Limit(bytes), max(burstSeconds*bytes, protocol.MaxFrame))
	}
	return l
}

func (l inboundLimit) charge(now int64, messages, bytes int) *session.CloseError {
	at := time.UnixMilli(now)
	switch {
	case l.messages != nil && !l.messages.AllowN(at, messages):
		return rateLimited(l.messages, "messages")
	case l.bytes != nil && !l.bytes.AllowN(at, bytes):
		return rateLimited(l.bytes, "bytes")
	}
	return nil
}

func rateLimited(l *rate.Limiter, unit string) *session.CloseError {
	return &session.CloseError{
		Code:   session.CodeRateLimited,
		Reason: fmt.Sprintf("more than %.0f %s a second were sent", float64(l.Limit()), unit),
	}
}
