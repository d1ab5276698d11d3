package protocol

import "github.com/piggyback/piggyback/session"

// receiveAck settles the batches that an ack speaks of, and times the newest.
func (e *Endpoint) receiveAck(now int64, body []byte) error {
	var a ack
	if err := e.parseAck(body, &a); err != nil {
		return err
	}
	e.credit.returned = max(e.credit.returned, a.consumed)

	sentAt, resolved, sampled := int64(0), int64(0), false
	resent := resend{rank: ranks}
	for lane := range each(a.lanes & e.busy) {
		for l := e.lanes[lane]; l.head != nil && l.head.number < a.next[lane]; {
			b, wasSent := l.head, l.head != l.unsent
			if wasSent && lane == a.newestLane && b.number == a.next[lane]-1 {
				sentAt, resolved, sampled = b.sentAt, b.resolved, true
			}
			arrived := lane != LaneDatagram || a.covers(b.number)
			if wasSent && arrived {
				e.pacer.resolved += int64(len(b.body) + packetOverhead)
			}
			e.prober.asked, e.prober.unanswered, l.progressAt = false, 0, now
			if lane == LaneDatagram {
				e.settleDatagram(now, arrived, &resent)
			} else {
				e.settleStream(lane)
			}
		}
	}
	e.reportResend(resent)
	if !sampled {
		return nil
	}
	rtt := max(now-sentAt-a.held, 0)
	e.clock.sample(rtt)
	if !e.cfg.Gateway {
		e.clock.adjust(now, rtt, a.time)
	}
	e.measured(now)
	e.pacer.sample(now, sentAt, rtt, e.pacer.resolved-resolved)
	e.releaseOvertaken(sentAt - 2*e.pacer.target())
	return nil
}

// releaseOvertaken stops counting the stream batches sent before a time, since
// later data has arrived. They wait for a retransmission, not in a queue, and
// must not hold up other channels.
func (e *Endpoint) releaseOvertaken(before int64) {
	for lane := range each(e.busy &^ (1 << LaneDatagram)) {
		l := e.lanes[lane]
		for b := l.head; b != l.unsent && b.sentAt < before; b = b.next {
			e.pacer.release(b)
		}
	}
}

// pop takes a lane's oldest batch out of flight.
func (e *Endpoint) pop(lane int) *batch {
	l := e.lanes[lane]
	b := l.head
	if l.head = b.next; l.head == nil {
		l.tail = nil
		e.busy &^= 1 << lane
	}
	e.pacer.release(b)
	return b
}

func (e *Endpoint) settleStream(lane int) {
	l, b := e.lanes[lane], e.pop(lane)
	if b == l.unsent {
		l.unsent = b.next
	} else {
		l.sentBytes -= len(b.body)
		e.pacer.batches--
	}
	e.backlog -= len(b.body)
	for _, c := range b.carried {
		e.resolve(c.receipt, session.Acknowledged)
		if c.key != nil {
			if c.key.onStream = false; c.key.queued {
				e.reflow(c.key)
			}
		}
	}
	b.free()
}

// settleDatagram resolves the oldest datagram batch as arrived or lost.
func (e *Endpoint) settleDatagram(now int64, arrived bool, resent *resend) {
	e.recordStep()
	b := e.pop(LaneDatagram)
	e.pacer.batches--
	e.loss -= e.loss / 32
	outcome := session.Acknowledged
	if arrived {
		e.prober.floorHeard = max(e.prober.floorHeard, b.floor)
	} else {
		outcome = session.Unconfirmed
		e.loss += 1.0 / 32
		e.counters.DatagramsLost++
	}
	for _, c := range b.carried {
		current := c.key != nil && c.key.number == b.number
		if current && !arrived {
			e.keyLost(now, c.key, c.receipt)
			resent.rank = min(resent.rank, c.key.rank)
			continue
		}
		e.resolve(c.receipt, outcome)
		if current {
			e.keyArrived(c.key)
		}
	}
	b.free()
}

// resend gathers what one ack or resume sends again.
type resend struct {
	rank uint8 // the most urgent, or ranks if there is nothing
}

func (e *Endpoint) reportResend(r resend) {
	if r.rank == ranks {
		return
	}
	e.counters.Flushes[session.CauseResend]++
	if e.Tracer != nil {
		e.traceFlush(session.CauseResend, r.rank)
	}
}

// resendAll prepares everything unacknowledged for a new connection.
func (e *Endpoint) resendAll(now int64) {
	resent := resend{rank: ranks}
	for e.busy&(1<<LaneDatagram) != 0 {
		e.settleDatagram(now, false, &resent)
	}
	e.loss = 0
	for lane := range each(e.busy) {
		l := e.lanes[lane]
		for b := l.head; b != l.unsent; b = b.next {
			b.weight = 0
			resent.rank = min(resent.rank, b.rank)
			e.counters.Resent += uint64(b.messages)
			if e.Tracer != nil {
				e.trace.StreamBytes += len(b.body)
			}
		}
		l.unsent, l.sentBytes = l.head, 0
	}
	e.reportResend(resent)
}
