package protocol

import "github.com/piggyback/piggyback/session"

// Express is Send of a step's messages, which fit the Headroom, then Tick and
// Poll. It serves the usual case of a room's member, where the buffer is empty and
// the link takes the whole step, by copying records straight into batches. In any
// other case it reports false, and has sent nothing.
func (e *Endpoint) Express(now int64, step []*Shared, out *Output) (sent bool, err error) {
	lanes := e.expressLanes(now, step)
	if lanes == 0 {
		return false, nil
	}
	out.Reset()
	for lane := range each(lanes) {
		e.expressLane(now, lane, step, out)
	}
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
// through the buffer. It leaves the step's keys in e.stepKeys.
func (e *Endpoint) expressLanes(now int64, step []*Shared) (lanes uint64) {
	if !e.attached || e.buf.used|e.cutLanes != 0 || e.pacer.limited(now) || now-step[0].at >= defaultTTL {
		return 0
	}
	cost, keys, first := 0, 0, e.buf.nextOrder
	for _, m := range step {
		if m.lane == noLane || m.size > e.cfg.BatchSize-maxBatchOverhead {
			return 0
		}
		lanes |= 1 << m.lane
		cost += m.size + messageCost
		if m.run.delivery() != session.Latest {
			continue
		}
		it := e.stepKey(keys, m.key)
		if it == nil || it.removed || it.onStream || it.order >= first { // the last: it comes twice
			return 0
		}
		it.order = e.buf.nextOrder // which a send through the buffer would set again
		e.buf.nextOrder++
		keys++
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

// stepKey finds a step's i-th key. Games tend to send their keys in the same order
// in each step, which spares a look into the map.
func (e *Endpoint) stepKey(i int, id keyID) *item {
	if i == len(e.stepKeys) {
		e.stepKeys = append(e.stepKeys, nil)
	}
	if it := e.stepKeys[i]; it == nil || keyOf(it.from, it.channel, it.key) != id {
		e.stepKeys[i] = e.keys[id]
	}
	return e.stepKeys[i]
}

func (e *Endpoint) expressLane(now int64, lane int, step []*Shared, out *Output) {
	c, keys := e.newBatch(lane), e.stepKeys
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
			e.expressKey(keys[0], m, c.batch)
			keys = keys[1:]
		}
	}
	e.expressBatch(now, lane, c.batch, out)
}

// expressKey leaves a key as setKey and fillDatagram would.
func (e *Endpoint) expressKey(it *item, m *Shared, b *batch) {
	if it.number >= 0 {
		e.backlog -= it.cost()
	}
	it.data, it.at, it.number, it.again = m.Data(), m.at, b.number, false
	it.rank, it.flow = rankHigh, flowDatagram+rankHigh
	e.backlog += it.cost()
	b.carried = append(b.carried, carried{key: it})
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
