package transport

import (
	"errors"
	"time"

	"github.com/piggyback/piggyback/internal/protocol"
	"github.com/piggyback/piggyback/session"
)

var (
	errReplaced = errors.New("the client came back on a new connection")
	errCut      = errors.New("the link simulator cut the connection")
)

// link is a session's use of one connection. The session's lock guards it. One
// that is no longer the session's own has no effect on it.
type link struct {
	session *Session
	conn    Conn
	nextDue *link // the group's writers guard it

	greeting     []byte // to be written first
	writing      bool
	writingSince int64
	lingering    *time.Timer
	simulator    *simulator
}

// Attach puts the session on a connection, in place of any other, and fails
// unless epoch is above every one before. prepare runs under the session's lock,
// and may return a frame to send first.
func (s *Session) Attach(c Conn, epoch int64, prepare func(e *protocol.Endpoint, now int64) []byte) *session.CloseError {
	s.lock()
	defer s.mu.Unlock()
	now := s.group.Now()
	defer s.settle(now)
	if epoch <= s.epoch {
		return &session.CloseError{Code: session.CodeCannotResume, Reason: "a newer connection has this session"}
	}
	if s.link != nil {
		s.lose(now, errReplaced)
	}
	if s.calls.resumes >= maxResumes {
		s.endpoint.Abort(now, &session.CloseError{Code: session.CodeRateLimited, Reason: "too many resumes were waiting for a callback to return"})
	}
	if why := s.endpoint.Closing(); why != nil {
		return why
	}
	if s.epoch < 0 {
		s.push(call{kind: callConnected})
	} else {
		s.calls.resumes++
		s.push(call{kind: callResumed})
	}
	l := &link{session: s, conn: c}
	s.link, s.transport, s.epoch, s.expiresAt = l, c.Transport(), epoch, protocol.Never
	s.endpoint.Attach(now)
	l.greeting = prepare(s.endpoint, now)
	l.simulate(s.simulated)
	c.Read(l.receive, l.failed)
	return nil
}

// lose suspends the session, or ends it if it cannot resume.
func (s *Session) lose(now int64, cause error) {
	go s.link.close()
	s.link = nil
	s.endpoint.Detach()
	switch {
	case s.endpoint.Done():
	case s.leaving:
		s.endpoint.Abort(now, goodbye())
	case s.group.ResumeTimeout == 0:
		s.endpoint.Abort(now, &session.CloseError{Code: session.CodeLost, Reason: cause.Error()})
	default:
		s.expiresAt = now + s.group.ResumeTimeout.Milliseconds()
		s.push(call{kind: callSuspended, cause: cause})
		if s.Lost != nil {
			go s.Lost(cause)
		}
	}
}

// Cut drops the connection without a word, as a network would.
func (s *Session) Cut() {
	s.change(func(now int64) {
		if s.link != nil {
			s.lose(now, errCut)
		}
	})
}

func (l *link) close() { l.conn.Close() }

func (l *link) failed(err error) {
	s := l.session
	s.change(func(now int64) {
		why, blamed := errors.AsType[*session.CloseError](err)
		switch {
		case s.link == l && blamed:
			s.endpoint.Abort(now, why)
		case s.link == l:
			s.leaving = s.leaving || errors.Is(err, errLeft)
			s.lose(now, err)
		case l.lingering != nil && l.lingering.Stop():
			go l.close()
		}
	})
}

func (l *link) receive(frames []byte) {
	s := l.session
	s.lock()
	defer s.mu.Unlock()
	if l.simulator != nil {
		l.simulator.up.push(frames)
	} else {
		l.take(frames)
	}
}

// take hands frames to the endpoint, with the lock held.
func (l *link) take(frames []byte) {
	s := l.session
	if s.link != l {
		return
	}
	now := s.group.Now()
	messages, bytes := s.endpoint.Receive(now, frames)
	s.heard = s.endpoint.Done()
	if why := s.inbound.charge(now, messages, bytes, &s.group.Settings); why != nil {
		s.endpoint.Abort(now, why)
	}
	s.settle(now)
}

func (l *link) startWriting(now int64) {
	s := l.session
	l.writing, l.writingSince = true, now
	s.arm(now, now+s.group.Protocol.SilenceTimeout)
	s.group.writers.add(l)
}

// write runs for as long as something is due.
func (l *link) write(out *protocol.Output) {
	for l.next(out) {
		if err := l.conn.Write(out); err != nil {
			l.failed(err)
			return
		}
	}
}

// next fills out, or reports that the writer is to end.
func (l *link) next(out *protocol.Output) bool {
	s := l.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != l {
		return false
	}
	now := s.group.Now()
	l.writingSince = now
	if l.greeting != nil {
		out.Reset()
		out.Add(protocol.LaneControl, l.greeting)
		l.greeting = nil
		return true
	}
	for {
		if err := s.poll(now, out); err != nil {
			s.lose(now, err)
			break
		}
		if len(out.Data) == 0 {
			break
		}
		if l.simulator == nil {
			return true
		}
		l.simulator.down.push(out.Data)
	}
	l.writing = false
	s.settle(now)
	return false
}
