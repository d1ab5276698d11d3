package transport

import (
	"sync"

	"github.com/piggyback/piggyback/internal/protocol"
)

// Feed spares a room from going round its members for each message. One message
// goes round, and makes them all follow a feed. The next ones are only added to
// it, until any member needs them: at the tick, as a rule.
//
// A nil Feed is closed. Its room makes one call to it at a time.
type Feed struct {
	mu        sync.Mutex // taken after a session's
	messages  []*protocol.Shared
	headroom  protocol.Headroom // the least of the followers'
	followers int
	closed    bool
}

// Add reports whether every member has m now. If not, m must go round with Next.
func (f *Feed) Add(m *protocol.Shared) bool {
	if f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || f.followers == 0 || !f.headroom.Take(m) {
		return false
	}
	f.messages = append(f.messages, m)
	return true
}

// Close is for when the followers are no longer the members. They keep what was added.
func (f *Feed) Close() {
	if f != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.closed = true
	}
}

// Next returns an open feed with no followers, to take f's place.
func (f *Feed) Next() *Feed {
	if f != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.followers == 0 {
			f.closed = false
			return f
		}
	}
	return new(Feed)
}

// follow returns f, or nil if it is closed.
func (f *Feed) follow(h protocol.Headroom) *Feed {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil
	}
	if f.followers++; f.followers > 1 {
		h.Narrow(f.headroom)
	}
	f.headroom = h
	return f
}

// unfollow closes f, and appends its messages to staged.
func (f *Feed) unfollow(staged []*protocol.Shared) []*protocol.Shared {
	f.mu.Lock()
	defer f.mu.Unlock()
	staged, f.closed = append(staged, f.messages...), true
	if f.followers--; f.followers == 0 {
		clear(f.messages)
		f.messages = f.messages[:0]
	}
	return staged
}
