package transport

import (
	"runtime/debug"
	"sync"

	"github.com/piggyback/piggyback/internal/protocol"
	"github.com/piggyback/piggyback/session"
)

// These bound what waits for a blocked callback. The window bounds the messages.
const maxReceipts, maxResumes = 1 << 18, 256

type callKind uint8

const (
	callMessage callKind = iota
	callEvent
	callReceipt
	callConnected
	callSuspended
	callResumed
	callClosed
)

// call is a callback that waits for its turn.
type call struct {
	next    *call
	message session.Message
	event   *session.Event
	receipt func(session.Outcome)
	cause   error
	cost    protocol.Cost
	outcome session.Outcome
	kind    callKind
}

var callPool = sync.Pool{New: func() any { return new(call) }}

// callQueue runs callbacks in a goroutine that exists only while some wait.
type callQueue struct {
	head, tail *call
	run        func() // dispatch, bound once so that starting it allocates nothing
	receipts   int
	resumes    int
	running    bool
	muted      bool
}

func (s *Session) push(c call) {
	q, queued := &s.calls, callPool.Get().(*call)
	*queued = c
	if q.head == nil {
		q.head = queued
	} else {
		q.tail.next = queued
	}
	q.tail = queued
	if !q.running {
		q.running = true
		go q.run()
	}
}

func (s *Session) dispatch() {
	var c call
	for s.advance(&c) {
		s.invoke(&c)
	}
}

// advance replaces c with the next call, if there is one.
func (s *Session) advance(c *call) bool {
	s.lock()
	defer s.mu.Unlock()
	q, now := &s.calls, s.group.Now()
	for q.head != nil {
		head := q.head
		*c, q.head, *head = *head, head.next, call{}
		callPool.Put(head)
		switch c.kind {
		case callReceipt:
			q.receipts--
		case callResumed:
			q.resumes--
		}
		if c.kind > callEvent {
			return true
		}
		s.endpoint.Consume(now, c.cost)
		if !q.muted {
			return true
		}
	}
	q.tail, q.running = nil, false
	s.settle(now) // the credit may be worth an ack
	return false
}

// CloseOnPanic is for deferring. It ends a callback's panic, and the session with it.
func (s *Session) CloseOnPanic() {
	if p := recover(); p != nil {
		s.group.Logger.Error("a callback panicked, so its session is closed", "panic", p, "stack", string(debug.Stack()))
		s.Close(&session.CloseError{Code: session.CodeInternal, Reason: "a callback panicked"}, true)
	}
}

func (s *Session) invoke(c *call) {
	defer s.CloseOnPanic()
	switch c.kind {
	case callMessage:
		s.owner.Message(c.message)
	case callEvent:
		s.owner.Event(*c.event)
	case callReceipt:
		c.receipt(c.outcome)
	case callConnected:
		s.owner.Connected()
	case callSuspended:
		s.owner.Suspended(c.cause)
	case callResumed:
		s.owner.Resumed()
	case callClosed:
		s.owner.Closed(s.closedFor())
	}
}

func (s *Session) closedFor() (why *session.CloseError, heard bool) {
	s.lock()
	defer s.mu.Unlock()
	return s.endpoint.Closing(), s.heard
}

// sink is the Session as the endpoint sees it.
type sink Session

func (k *sink) Message(m session.Message, cost protocol.Cost) {
	(*Session)(k).push(call{kind: callMessage, message: m, cost: cost})
}

func (k *sink) Event(ev session.Event, cost protocol.Cost) {
	(*Session)(k).push(call{kind: callEvent, event: &ev, cost: cost})
}

func (k *sink) Receipt(receipt func(session.Outcome), outcome session.Outcome) {
	k.calls.receipts++
	(*Session)(k).push(call{kind: callReceipt, receipt: receipt, outcome: outcome})
}

// Outcome returns the error for a close callback: nil after a plain goodbye.
func Outcome(why *session.CloseError) error {
	if why.Code == session.CodeNormal && why.Reason == "" {
		return nil
	}
	return why
}
