package protocol

import "github.com/piggyback/piggyback/session"

// schedule acts on a send at this rank having put it in the buffer.
func (e *Endpoint) schedule(now int64, it *item, rank uint8) {
	switch {
	case rank == rankImmediate:
		e.leave(now, session.CauseImmediate)
	case e.buf.waitingBytes >= e.cfg.FlushBytes, e.buf.waitingCost >= e.cfg.MaxBacklog/2:
		e.leave(now, session.CauseFull)
	case rank != rankNone && it.order >= e.buf.dueBefore:
		e.leaveAt = min(e.leaveAt, now+e.cfg.hold(rank))
	}
}

// LeaveAt returns the time from which a Tick makes the buffer leave, or Never.
func (e *Endpoint) LeaveAt() int64 { return e.leaveAt }

// Tick makes the buffer leave if it is High, or if a hold has run out.
func (e *Endpoint) Tick(now int64) {
	switch {
	case now < e.leaveAt:
	case e.buf.waiting[rankHigh].messages > 0:
		e.leave(now, session.CauseTick)
	case e.raised:
		e.leave(now, session.CauseViewerMoved)
	case topRank(&e.buf.waiting) >= rankNone: // what had a hold has been dropped
		e.leaveAt = Never
	default:
		e.leave(now, session.CauseHold)
	}
}

// Flush makes the buffer leave now.
func (e *Endpoint) Flush(now int64) { e.leave(now, session.CauseManual) }

// Raise makes the buffer High, if anything waits in it.
func (e *Endpoint) Raise(now int64) {
	if topRank(&e.buf.waiting) < ranks {
		e.raised, e.leaveAt = true, min(e.leaveAt, now)
	}
}

// Departures returns how often the buffer has left.
func (e *Endpoint) Departures() uint64 {
	var n uint64
	for _, count := range e.counters.Flushes {
		n += count
	}
	return n - e.counters.Flushes[session.CauseResend]
}

// leave makes everything in the buffer due.
func (e *Endpoint) leave(now int64, cause session.Cause) {
	top, raised := topRank(&e.buf.waiting), e.raised
	e.leaveAt, e.raised = Never, false
	if top == ranks {
		return
	}
	if raised {
		top = min(top, rankHigh)
	}
	e.counters.Flushes[cause]++
	e.counters.Piggybacked += uint64(e.buf.promoted[top])
	for rank, t := range e.buf.waiting {
		e.counters.Flushed += uint64(t.messages)
		if rank > int(top) {
			e.counters.Piggybacked += uint64(t.messages)
		}
	}
	if e.Tracer != nil {
		for it := range e.buf.items(false) {
			e.traceItem(now, it)
		}
		e.traceFlush(cause, top)
	}
	e.buf.leave()
}

// traceItem adds it to the flush that traceFlush will report.
func (e *Endpoint) traceItem(now int64, it *item) {
	if it.delivery != deliveryEvent {
		e.trace.Messages = append(e.trace.Messages, it.summary(now))
	}
	if datagramClass(it.delivery) && !e.large(it) {
		e.trace.DatagramBytes += len(it.data)
	} else {
		e.trace.StreamBytes += len(it.data)
	}
}

func (e *Endpoint) traceFlush(cause session.Cause, rank uint8) {
	e.trace.Cause, e.trace.Priority = cause, priorityOf(rank)
	e.Tracer.Flushed(&e.trace)
	reuse := e.trace.Messages[:0]
	if cap(reuse) > 1024 { // one burst should not cost memory for good
		reuse = nil
	}
	e.trace = session.Flush{Messages: reuse}
}
