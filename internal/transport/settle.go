package transport

import (
	"errors"
	"time"

	"github.com/piggyback/piggyback/internal/protocol"
	"github.com/piggyback/piggyback/session"
)

var errBlocked = errors.New("a write did not return")

// report tells the group what it needs to know of the buffer.
func (s *Session) report() {
	if !s.listed && s.endpoint.LeaveAt() != protocol.Never {
		s.listed = true
		s.group.enlist(s)
	}
	if backlog := s.endpoint.Backlog() &^ (backlogStep - 1); backlog != s.accounted {
		s.group.account(backlog - s.accounted)
		s.accounted = backlog
	}
}

// settle starts what the endpoint now needs: a tick, a write, a timer or the end.
// Every change is followed by it, under the same lock.
func (s *Session) settle(now int64) {
	s.report()
	if s.room != nil {
		close(s.room)
		s.room = nil
	}
	l := s.link
	switch {
	case s.ended:
	case s.endpoint.Done():
		s.end()
	case l == nil:
		s.arm(now, min(s.endpoint.Deadline(now), s.expiresAt))
	case l.writing: // the writer looks again when it is through
		s.arm(now, l.writingSince+s.group.Protocol.SilenceTimeout)
	default:
		if at := s.endpoint.Deadline(now); at > now && l.greeting == nil {
			s.arm(now, at)
			return
		}
		l.writing, l.writingSince = true, now
		s.arm(now, now+s.group.Protocol.SilenceTimeout)
		go l.run()
	}
}

// arm only ever moves the timer earlier. Most deadlines move later with every
// packet, and one early wake-up is cheaper than following them.
func (s *Session) arm(now, at int64) {
	if at >= s.timerAt {
		return
	}
	s.timerAt = at
	wait := time.Duration(at-now) * time.Millisecond
	if s.timer == nil {
		s.timer = time.AfterFunc(wait, s.wake)
	} else {
		s.timer.Reset(wait)
	}
}

func (s *Session) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.group.Now()
	s.timerAt = protocol.Never
	switch l := s.link; {
	case l == nil && now >= s.expiresAt:
		s.endpoint.Abort(now, &session.CloseError{
			Code:   session.CodeLost,
			Reason: "the connection was lost, and did not come back within " + s.group.ResumeTimeout.String(),
		})
	case l == nil:
		_ = s.endpoint.Poll(now, new(protocol.Output)) // messages expire while suspended too
	case l.writing && now >= l.writingSince+s.group.Protocol.SilenceTimeout:
		s.lose(now, errBlocked)
	}
	s.settle(now)
}

func (s *Session) end() {
	why := s.endpoint.Closing()
	s.ended, s.heard = true, s.heard || why.Remote
	if s.timer != nil {
		s.timer.Stop()
	}
	if l := s.link; l != nil {
		s.link = nil
		if why.Remote { // the peer hangs up once it has the answer
			l.lingering = time.AfterFunc(linger, l.close)
		} else {
			go l.close()
		}
	}
	s.cancel(why)
	s.push(call{kind: callClosed})
}
