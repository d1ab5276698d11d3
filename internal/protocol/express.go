package protocol

import "github.com/piggyback/piggyback/session"

// Express is Send of a step's messages, which fit the Headroom, then Tick and
// Poll. It serves the usual case of a room's member, where the buffer is empty and
// the link takes the whole step, by copying records straight into batches. In any
// other case it reports false, and has sent nothing.
func (e *Endpoint) Express(now int64, step []*Shared, out *Output) (sent bool, err error) {
	lanes := e.expressLanes(now, step)
	if lanes == 0 || !e.findStepKeys(step) {
		return false, nil
	}
	e.backlog, e.step.cost = e.backlog-e.step.cost, 0 // unrecorded values are replaced
	out.Reset()
	for lane := range each(lanes) {
		e.expressLane(now, lane, step, out)
	}
	e.backlog += e.step.cost
	e.buf.dueBefore, e.leaveAt, e.raised = e.buf.nextOrder, Never, false
	e.counters.Flushes[session.CauseTick]++
	e.counters.Flushed += uint64(len(step))
	e.counters.MessagesSent += uint64(len(step))
	if e.Tracer != nil {
		e.traceStep(now, step, lanes)
	}
	return true, e.poll(now, out)
}

// traceStep reports the flush that the step would have made in the buffer.
func (e *Endpoint) traceStep(now int64, step []*Shared, lanes uint64) {
	for lane := range each(lanes) {
		bytes := &e.trace.StreamBytes
		if lane == LaneDatagram {
			bytes = &e.trace.DatagramBytes
		}
		for _, m := range step {
			if o := &m.options; int(m.lane) == lane {
				*bytes += m.size
				e.trace.Messages = append(e.trace.Messages, session.Summary{
					Waited: duration(now - m.at), Size: m.size, Key: o.Key, Delivery: o.Delivery, Channel: channelOf(o),
				})
			}
		}
	}
	e.traceFlush(session.CauseTick, rankHigh)
}

// expressLaneOf returns noLane for a message that always goes through the buffer.
func expressLaneOf(o *session.Options) uint8 {
	switch {
	case o.Delivery == session.Ordered:
		return uint8(o.Channel)
	case o.Delivery == session.Unreliable && o.TTL == 0, o.Delivery == session.Latest && !o.Remove:
		return LaneDatagram
	}
	return noLane
}

// expressLanes returns a mask of the lanes that the step needs, or 0 if it must go
// through the buffer.
func (e *Endpoint) expressLanes(now int64, step []*Shared) (lanes uint64) {
	if !e.attached || e.buf.used|e.cutLanes != 0 || e.pacer.limited(now) || now-step[0].at >= defaultTTL {
		return 0
	}
	cost := 0
	for _, m := range step {
		if m.lane == noLane || m.size > e.cfg.BatchSize-maxBatchOverhead {
			return 0
		}
		lanes |= 1 << m.lane
		cost += m.size + messageCost
	}
	// A message's cost covers its framing, and a quarter of the window the batches'.
	room := e.pacer.limit() * 3 / 4
	if e.pacer.inFlight+cost > room || e.pacer.batches+len(step) > maxBatches ||
		e.credit.spent-e.credit.returned+int64(cost) > int64(e.peer.Window) {
		return 0
	}
	for lane := range each(e.busy &^ (1 << LaneDatagram)) {
		if l := e.lanes[lane]; l.unsent != nil || l.sentBytes+cost > room {
			return 0
		}
	}
	return lanes
}

func (e *Endpoint) expressLane(now int64, lane int, step []*Shared, out *Output) {
	c, keys := e.newBatch(lane), e.step.keys
	for _, m := range step {
		if int(m.lane) != lane {
			continue
		}
		for !c.addShared(m) {
			e.expressBatch(now, lane, c.batch, out)
			c = e.newBatch(lane)
		}
		e.counters.PayloadSent += uint64(m.size)
		switch m.run.delivery() {
		case session.Ordered:
			e.credit.spent += int64(m.size + messageCost)
		case session.Latest:
			keys[0].value, keys[0].batch = m, c.batch
			keys = keys[1:]
			c.watched = true
			e.step.cost += m.size + messageCost
		}
	}
	e.expressBatch(now, lane, c.batch, out)
}

func (e *Endpoint) expressBatch(now int64, lane int, b *batch, out *Output) {
	if lane == LaneDatagram {
		e.sendDatagram(now, b, out)
		return
	}
	l := e.lanes[lane]
	b.rank = rankHigh
	l.push(b)
	e.backlog += len(b.body)
	l.sentBytes += len(b.body)
	e.transmit(now, lane, b, out)
}
