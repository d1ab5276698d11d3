package transport

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/piggyback/piggyback/internal/protocol"
	"github.com/piggyback/piggyback/session"
)

// Owner receives a session's callbacks: one at a time, with no lock held.
type Owner interface {
	Connected()
	Message(session.Message)
	Event(session.Event)
	Suspended(cause error)
	Resumed()
	// Closed comes last. heard is true if the peer is known to know.
	Closed(why *session.CloseError, heard bool)
}

// Session is one end of a session. It is safe for concurrent use, and no method
// waits for the network. While idle it has one timer, and its connection's readers.
type Session struct {
	group  *Group
	owner  Owner
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu        sync.Mutex // taken through lock
	stage     stage
	listed    bool // on the group's list for the next tick
	endpoint  *protocol.Endpoint
	link      *link // nil while suspended
	transport session.Transport
	epoch     int64
	expiresAt int64 // while suspended
	timer     *time.Timer
	timerAt   int64
	accounted int // the part of the backlog that the group knows of
	room      chan struct{}
	inbound   inboundLimit
	simulated session.Link
	heard     bool // the peer answered the close
	leaving   bool
	ended     bool
	calls     callQueue

	// Lost, if set before the first Attach, is called in a new goroutine when the
	// session is suspended, however long a callback may be blocking.
	Lost func(cause error)
}

// NewSession returns a session that awaits Attach. start is the Unix time, in
// milliseconds, of its time zero, and now the group's time.
func (g *Group) NewSession(owner Owner, peer protocol.Limits, start, now int64) *Session {
	s := &Session{group: g, owner: owner, timerAt: protocol.Never, expiresAt: protocol.Never, epoch: -1}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.endpoint = protocol.New(&g.Protocol, peer, (*sink)(s), start, now)
	s.inbound = newInboundLimit(now, g.MessageRate, g.ByteRate)
	s.calls.run = s.dispatch
	return s
}

// change runs f under the lock, and then whatever f has made necessary.
func (s *Session) change(f func(now int64)) {
	s.lock()
	defer s.mu.Unlock()
	now := s.group.Now()
	f(now)
	s.settle(now)
}

// Send queues a copy of data.
func (s *Session) Send(data []byte, o *session.Options) error {
	if err := o.Validate(); err != nil {
		return err
	}
	s.lock()
	defer s.mu.Unlock()
	return s.send(s.group.Now(), data, o, false)
}

// SendKept is Send for valid options, and data that nobody will change again.
func (s *Session) SendKept(data []byte, o *session.Options) error {
	s.lock()
	defer s.mu.Unlock()
	return s.send(s.group.Now(), data, o, true)
}

func (s *Session) send(now int64, data []byte, o *session.Options, shared bool) error {
	if o.Receipt != nil && s.calls.receipts >= maxReceipts {
		s.endpoint.Abort(now, &session.CloseError{
			Code:   session.CodeTooSlow,
			Reason: fmt.Sprintf("%d receipts were waiting for a callback to return", maxReceipts),
		})
	}
	err := s.endpoint.Send(now, data, o, shared)
	if err == nil && s.endpoint.LeaveAt() != protocol.Never {
		s.report() // nothing has become due, and the tick will look again
	} else {
		s.settle(now)
	}
	return err
}

// SendEvent queues an event.
func (s *Session) SendEvent(ev session.Event) (err error) {
	s.change(func(now int64) { err = s.endpoint.SendEvent(now, ev) })
	return err
}

// Flush makes the buffer leave now.
func (s *Session) Flush() { s.change(s.endpoint.Flush) }

// Raise makes the buffer High, if anything waits in it.
func (s *Session) Raise() { s.change(s.endpoint.Raise) }

// Close delivers what was sent, then ends the session. With mute, messages that
// have not reached their callback never will.
func (s *Session) Close(why *session.CloseError, mute bool) {
	s.change(func(now int64) {
		s.calls.muted = s.calls.muted || mute
		s.endpoint.Close(now, why)
	})
}

// Abort ends the session, and drops what it has yet to deliver.
func (s *Session) Abort(why *session.CloseError) {
	s.change(func(now int64) { s.endpoint.Abort(now, why) })
}

// Abandon ends a session whose peer is known to have gone.
func (s *Session) Abandon(why *session.CloseError) {
	s.change(func(now int64) {
		s.endpoint.Abort(now, why)
		s.endpoint.Detach()
	})
}

// Leave ends a session whose peer has said goodbye by some other way: when its
// connection goes, or after grace.
func (s *Session) Leave(grace time.Duration) {
	s.change(func(now int64) {
		if s.link == nil {
			s.endpoint.Abort(now, goodbye())
		} else if !s.leaving {
			time.AfterFunc(grace, func() { s.Abandon(goodbye()) })
		}
		s.leaving = true
	})
}

func goodbye() *session.CloseError { return &session.CloseError{Remote: true} }

// Context ends with the session. Its cause is the *session.CloseError.
func (s *Session) Context() context.Context { return s.ctx }

// WaitForRoom returns when the backlog is at most half full, and this size fits it.
func (s *Session) WaitForRoom(ctx context.Context, size int) error {
	for {
		wake, err := s.roomFor(size)
		if wake == nil {
			return err
		}
		select {
		case <-wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// roomFor returns a channel to wait on, or nil and the answer.
func (s *Session) roomFor(size int) (<-chan struct{}, error) {
	s.lock()
	defer s.mu.Unlock()
	switch why := s.endpoint.Closing(); {
	case why != nil:
		return nil, why
	// A bulk sender that filled the backlog would leave the game's next message no room.
	case s.endpoint.Fits(size) && s.endpoint.Backlog() <= s.group.Protocol.MaxBacklog/2:
		return nil, nil
	case !s.endpoint.Fits(size - s.endpoint.Backlog()):
		return nil, fmt.Errorf("%w: %d bytes, and the backlog holds %d", session.ErrTooLarge, size, s.group.Protocol.MaxBacklog)
	}
	if s.room == nil {
		s.room = make(chan struct{})
	}
	return s.room, nil
}

// Trace replaces the session's tracer.
func (s *Session) Trace(t session.Tracer) { s.change(func(int64) { s.endpoint.Tracer = t }) }

// Backlog returns what counts against the backlog limit.
func (s *Session) Backlog() int {
	s.lock()
	defer s.mu.Unlock()
	return s.endpoint.Backlog()
}

// Departures returns how often the buffer has left.
func (s *Session) Departures() uint64 {
	s.lock()
	defer s.mu.Unlock()
	return s.endpoint.Departures()
}

// Time returns the session's time, in milliseconds.
func (s *Session) Time() int64 {
	s.lock()
	defer s.mu.Unlock()
	return s.endpoint.Time(s.group.Now())
}

// Stats returns a snapshot.
func (s *Session) Stats() session.Stats {
	s.lock()
	defer s.mu.Unlock()
	stats := s.endpoint.Stats(s.group.Now())
	stats.State, stats.Transport = s.state(), s.transport
	return stats
}

// Brief is the part of Stats that costs nothing to gather.
func (s *Session) Brief() session.Stats {
	s.lock()
	defer s.mu.Unlock()
	return session.Stats{State: s.state(), Transport: s.transport, Backlog: s.endpoint.Backlog(), Counters: s.endpoint.Counters()}
}

func (s *Session) state() session.State {
	switch {
	case s.ended:
		return session.Closed
	case s.link == nil:
		return session.Suspended
	}
	return session.Connected
}
