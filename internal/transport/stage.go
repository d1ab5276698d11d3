package transport

import "github.com/piggyback/piggyback/internal/protocol"

// stage holds shared messages that the endpoint has yet to hear of. A room's sends
// go round all its members, so each would find the member's send buffer out of the
// processor's cache. Staged, a step's messages are buffered and encoded in one go.
//
// Nobody can tell: only what the endpoint is sure to accept is staged, and
// [Session.lock] catches up before anything else reaches the endpoint.
type stage struct {
	messages []*protocol.Shared
	feed     *Feed // holds the messages that come after them
	headroom protocol.Headroom
	ticked   bool // a tick came after the messages
	tickedAt int64
}

// SendShared is Send without the copy. The session then follows next, or closes it.
func (s *Session) SendShared(m *protocol.Shared, next *Feed) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tryStage(m) {
		s.stage.feed = next.follow(s.stage.headroom)
		return nil
	}
	next.Close()
	s.catchUp()
	return s.send(m.At(), m.Data(), m.Options(), true)
}

func (s *Session) tryStage(m *protocol.Shared) bool {
	st := &s.stage
	if st.ticked {
		s.catchUp()
	}
	for _, fed := range st.unfollow() {
		st.headroom.Take(fed)
	}
	if len(st.messages) == 0 {
		st.headroom = s.endpoint.Headroom(backlogStep)
	}
	if !st.headroom.Take(m) {
		return false
	}
	st.messages = append(st.messages, m)
	s.enlist()
	return true
}

// unfollow stages the feed's messages, and returns them.
func (st *stage) unfollow() []*protocol.Shared {
	before := len(st.messages)
	if st.feed != nil {
		st.messages, st.feed = st.feed.unfollow(st.messages), nil
	}
	return st.messages[before:]
}

// lock takes the session's lock, with the endpoint up to date.
func (s *Session) lock() {
	s.mu.Lock()
	s.catchUp()
}

func (s *Session) catchUp() {
	st := &s.stage
	if len(st.messages) == 0 && !st.ticked {
		return
	}
	st.unfollow()
	for _, m := range st.messages {
		_ = s.endpoint.Send(m.At(), m.Data(), m.Options(), true) // it had the headroom
	}
	if st.ticked {
		s.endpoint.Tick(st.tickedAt)
	}
	st.reset()
	s.report()
}

func (st *stage) reset() {
	clear(st.messages)
	st.messages, st.ticked = st.messages[:0], false
}

// poll is the endpoint's Poll for a caller that has the lock, but has not caught up.
func (s *Session) poll(now int64, out *protocol.Output) error {
	if s.stage.ticked {
		if sent, err := s.endpoint.Express(now, s.stage.messages, out); sent {
			s.stage.reset()
			return err
		}
	}
	s.catchUp()
	if s.endpoint.Deadline(now) > now {
		out.Reset()
		return nil
	}
	return s.endpoint.Poll(now, out)
}

func (s *Session) tick(now int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = false
	s.stage.unfollow()
	s.stage.ticked, s.stage.tickedAt = true, now
	if l := s.link; len(s.stage.messages) > 0 && l != nil && !l.writing {
		l.startWriting(now) // which catches up
		return
	}
	s.catchUp()
	s.settle(now)
}
