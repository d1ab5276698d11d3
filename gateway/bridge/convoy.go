package bridge

import (
	"time"

	"github.com/piggyback/piggyback/session"
)

// convoyTime outlasts the wait of a Low message.
const convoyTime = 2 * time.Second

// convoy keeps one sequenced channel's messages in one queue while several peers use
// it. A client has one counter for the channel, so a message that overtook another
// peer's, by its priority, would make the client drop that one.
type convoy struct {
	sender   uint32 // 0 if there are several
	priority session.Priority
	until    time.Time
}

// admit returns the priority at which a message is to be queued.
func (c *convoy) admit(sender uint32, wanted session.Priority, now time.Time) session.Priority {
	if over := now.After(c.until) && c.priority != session.None; over || c.sender == sender {
		c.sender, c.priority = sender, wanted
	} else {
		c.sender = 0
	}
	c.until = now.Add(convoyTime)
	return c.priority
}

// hurry makes the buffers leave as soon as a message of this priority would have.
func (r *relay) hurry(wanted session.Priority) {
	for _, p := range r.locals {
		if wanted == session.Immediate {
			p.member.session.Flush()
		} else {
			p.member.session.Raise()
		}
	}
}
