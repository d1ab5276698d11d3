// Package protocol is one end of a session as a state machine. Bytes, calls and
// the time go in; bytes, deliveries and the next deadline come out. It has no
// sockets, goroutines or clock, and docs/protocol.md specifies what it speaks.
//
// Every now is in milliseconds on one monotonic clock of the caller's choosing.
package protocol

import "github.com/piggyback/piggyback/session"

// Sink takes what an Endpoint produces for the application. Its methods must
// not call the Endpoint.
type Sink interface {
	// Message hands over a message. Pass cost to Consume once the application has it.
	Message(m session.Message, cost Cost)
	// Event is Message for an event.
	Event(ev session.Event, cost Cost)
	// Receipt asks for receipt to be called with outcome.
	Receipt(receipt func(session.Outcome), outcome session.Outcome)
}

// Endpoint is one end of a session. It is not safe for concurrent use. After
// any call, call Poll if Deadline has come.
type Endpoint struct {
	cfg  *Config
	peer Limits
	sink Sink
	// Tracer may be set at any time.
	Tracer session.Tracer

	// The send buffer.
	buf          buffer
	leaveAt      int64 // a tick from then on makes the buffer leave
	raised       bool
	sweepAt      int64 // when to look for expired messages
	backlog      int
	nextSequence *[session.Channels]int64
	keys         map[keyID]*item
	liveKeys     int
	step         stepKeys
	trace        session.Flush

	// What is on its way.
	scheduler scheduler
	lanes     [LaneDatagram + 1]*sendLane
	busy      uint64 // a bit for each lane with unacknowledged batches
	cutLanes  uint64 // and for each that is in the middle of a message
	credit    credit
	pacer     pacer
	prober    prober
	// acksEarned is one for each batch sent, less the acks that have come.
	acksEarned int
	loss       float64

	in    receiver
	clock clock

	attached bool
	heardAt  int64
	closing  closing
	counters session.Counters
}

// New returns an end with no connection. start is the Unix time, in
// milliseconds, of the session's time zero, which at a gateway is now.
func New(cfg *Config, peer Limits, sink Sink, start, now int64) *Endpoint {
	return &Endpoint{
		cfg: cfg, peer: peer, sink: sink,
		leaveAt: Never, sweepAt: Never,
		in:    receiver{ackAt: Never, newestLane: noLane},
		clock: clock{start: start, offset: -now},
	}
}

// Attach starts a connection. What the last one left unacknowledged goes again.
func (e *Endpoint) Attach(now int64) {
	e.Detach()
	if e.closing.why != nil {
		return
	}
	if e.prober.everAttached {
		e.counters.Resumes++
		e.resendAll(now)
	}
	e.attached, e.heardAt = true, now
	e.pacer = newPacer(now)
	e.prober.restart(now)
	e.in.restart(now)
}

// Detach ends the connection. A session that was closing ends with it.
func (e *Endpoint) Detach() {
	if e.attached && e.closing.why != nil {
		e.finish()
	}
	e.attached = false
}

// Deadline returns when Poll next has something to do: now or earlier, a later
// time, or Never.
func (e *Endpoint) Deadline(now int64) int64 {
	switch {
	case e.closing.phase == phaseDone:
		return Never
	case e.closing.phase >= phaseFarewell:
		return e.closing.deadline
	case !e.attached:
		return e.sweepAt
	case e.drained():
		return now
	}
	at := min(e.sweepAt, e.in.ackAt, e.probeAt(), e.heardAt+e.cfg.SilenceTimeout, e.stallAt())
	if e.pacer.open() && e.sendable() != 0 {
		at = min(at, max(now, e.pacer.readyAt()))
	}
	if e.closing.phase == phaseDraining {
		at = min(at, e.closing.deadline)
	}
	return at
}

// Backlog returns what counts against the backlog limit.
func (e *Endpoint) Backlog() int { return e.backlog }

// Fits reports whether a message of this size would stay within the backlog limit.
func (e *Endpoint) Fits(size int) bool {
	return e.backlog+size+messageCost <= e.cfg.MaxBacklog
}

func (e *Endpoint) resolve(receipt func(session.Outcome), outcome session.Outcome) {
	if receipt != nil {
		e.sink.Receipt(receipt, outcome)
	}
}
