package protocol

import (
	"errors"

	"github.com/piggyback/piggyback/session"
)

// The ways in which Poll finds a connection dead.
var (
	ErrSilent  = errors.New("the connection fell silent")
	ErrStalled = errors.New("a stream stopped making progress")
)

const (
	// pollBytes ends a Poll, so that what is sent meanwhile can go ahead of the rest.
	pollBytes  = 32 << 10
	packetSize = 1200
)

// Output is what to write. WebSocket sends Data as one message. WebTransport
// sends each chunk as a datagram, or on its lane's stream.
type Output struct {
	Data   []byte
	Chunks []Chunk
}

// Chunk is the part of Data from the end of the chunk before up to End.
type Chunk struct{ Lane, End int }

// Reset empties o for reuse.
func (o *Output) Reset() { o.Data, o.Chunks = o.Data[:0], o.Chunks[:0] }

// Add appends whole frames that travel on a lane.
func (o *Output) Add(lane int, frames []byte) {
	o.Data = append(o.Data, frames...)
	o.mark(lane)
}

// All yields each chunk's lane and bytes.
func (o *Output) All(yield func(int, []byte) bool) {
	start := 0
	for _, c := range o.Chunks {
		if !yield(c.Lane, o.Data[start:c.End]) {
			return
		}
		start = c.End
	}
}

// mark gives the bytes after the last chunk to a lane.
func (o *Output) mark(lane int) {
	if n := len(o.Chunks); n > 0 && lane != LaneDatagram && o.Chunks[n-1].Lane == lane {
		o.Chunks[n-1].End = len(o.Data)
	} else {
		o.Chunks = append(o.Chunks, Chunk{lane, len(o.Data)})
	}
}

// Poll runs the timers and fills out with what may be sent now. An error means
// that the connection is dead, and the caller should Detach.
func (e *Endpoint) Poll(now int64, out *Output) error {
	out.Reset()
	return e.poll(now, out)
}

func (e *Endpoint) poll(now int64, out *Output) error {
	if now >= e.sweepAt {
		e.sweep(now)
	}
	if e.attached && e.closing.phase <= phaseDraining {
		switch {
		case now >= e.heardAt+e.cfg.SilenceTimeout:
			return ErrSilent
		case now >= e.stallAt():
			return ErrStalled
		}
		e.sendDue(now, out)
		if now >= e.probeAt() {
			e.sendProbe(now, out)
		}
		e.sendAck(now, out)
	}
	e.pollClose(now, out)

	e.counters.PacketsSent += uint64((len(out.Data) + packetSize - 1) / packetSize)
	for lane, frames := range out.All {
		if lane == LaneDatagram {
			e.counters.DatagramBytes += uint64(len(frames))
		} else {
			e.counters.StreamBytes += uint64(len(frames))
		}
	}
	return nil
}

// sendDue gives the flows their turns for as long as the pacer allows. A turn
// is at most a batch, and the datagram flows fill one together.
func (e *Endpoint) sendDue(now int64, out *Output) {
	var datagram encoder
	for len(out.Data) < pollBytes {
		flows := e.sendable()
		if flows == 0 {
			e.scheduler = scheduler{noneCredit: min(e.scheduler.noneCredit, 0)}
			break
		}
		if !e.pacer.open() || now < e.pacer.readyAt() {
			break
		}
		var ready [ranks]uint64
		for i := range each(flows) {
			ready[e.nextRank(i)] |= 1 << i
		}
		flow, rank := e.scheduler.pick(&ready)
		if flow < flowDatagram {
			e.scheduler.charge(&ready, rank, e.streamTurn(now, flow, rank, out))
			continue
		}
		if datagram.batch == nil {
			datagram = e.newBatch(LaneDatagram)
		}
		before := len(datagram.body)
		full := e.fillDatagram(now, flow, &datagram)
		e.scheduler.charge(&ready, rank, len(datagram.body)-before)
		if full {
			e.sendDatagram(now, datagram.batch, out)
			datagram.batch = nil
		}
	}
	if datagram.batch != nil {
		e.sendDatagram(now, datagram.batch, out)
	}
}

// fillDatagram moves a flow's due messages into c, and reports whether c filled.
func (e *Endpoint) fillDatagram(now int64, flow int, c *encoder) bool {
	for due := &e.buf.flow(flow).due; due.head != nil; {
		it := due.head
		if it.expires <= now {
			e.expire(now, it)
			continue
		}
		if e.pacer.enough(now, len(c.body)) {
			return true
		}
		if _, ok := c.add(it, false, nil); !ok {
			return true
		}
		e.dequeue(it)
		if it.delivery == session.Latest {
			c.carry(it, it.receipt)
			it.number, it.receipt = c.number, nil
			continue
		}
		c.carry(nil, it.receipt)
		e.backlog -= it.cost()
		it.free()
	}
	return false
}

func (e *Endpoint) dequeue(it *item) {
	e.buf.remove(it)
	if !it.again {
		e.counters.MessagesSent++
		e.counters.PayloadSent += uint64(len(it.data))
	}
}

func (e *Endpoint) sendDatagram(now int64, b *batch, out *Output) {
	e.lanes[LaneDatagram].push(b)
	e.counters.DatagramsSent++
	e.transmit(now, LaneDatagram, b, out)
}

// streamTurn sends one batch on a stream lane, and returns its size.
func (e *Endpoint) streamTurn(now int64, lane int, rank uint8, out *Output) int {
	l := e.lane(lane)
	b := l.unsent
	if b != nil {
		l.unsent = b.next
	} else {
		c := e.newBatch(lane)
		e.fillStream(now, lane, &c)
		b, c.rank = c.batch, rank
		l.push(b)
		e.backlog += len(b.body)
	}
	l.sentBytes += len(b.body)
	e.transmit(now, lane, b, out)
	return len(b.body)
}

func (e *Endpoint) fillStream(now int64, lane int, c *encoder) {
	l := e.lanes[lane]
	if l.cut.rest != nil {
		n := min(len(l.cut.rest), c.limit-len(c.body))
		c.body = append(c.body, l.cut.rest[:n]...)
		e.backlog -= n
		if l.cut.rest = l.cut.rest[n:]; len(l.cut.rest) > 0 {
			return
		}
		c.carry(l.cut.key, l.cut.receipt)
		c.urgent = c.urgent || l.cut.key != nil
		l.cut = cutMessage{}
		e.cutLanes &^= 1 << lane
	}
	for due := &e.buf.flow(lane).due; due.head != nil && l.cut.rest == nil; {
		it := due.head
		if it.expires <= now {
			e.expire(now, it)
		} else if !e.affordable(it) || !e.startOnStream(lane, it, c) {
			return
		}
	}
}

// startOnStream adds it, or its first part, to c. It reports false if c is full.
func (e *Endpoint) startOnStream(lane int, it *item, c *encoder) bool {
	what := carried{receipt: it.receipt}
	var version []byte
	if it.delivery == session.Latest {
		datagrams := e.lane(LaneDatagram)
		version = appendVarint(appendVarint(nil, datagrams.nextNumber), datagrams.nextNumber-datagrams.floor())
		what.key = it
	}
	rest, ok := c.add(it, e.large(it), version)
	if !ok {
		return false
	}
	e.dequeue(it)
	e.credit.spent += int64(it.cost())
	e.backlog -= it.cost() - len(rest)
	if rest == nil {
		c.carry(what.key, what.receipt)
		c.urgent = c.urgent || what.key != nil // its next value waits for this ack
	} else {
		e.lanes[lane].cut = cutMessage{what, rest, it.rank, it.queuedAt}
		e.cutLanes |= 1 << lane
	}
	if what.key != nil {
		it.onStream, it.data, it.receipt = true, nil, nil
	} else {
		it.free()
	}
	return true
}

// transmit puts a batch on the link.
func (e *Endpoint) transmit(now int64, lane int, b *batch, out *Output) {
	if l := e.lanes[lane]; l.head == b {
		l.progressAt = now
	}
	e.busy |= 1 << lane
	e.acksEarned = min(e.acksEarned+1, maxBatches)
	b.sentAt, b.weight, b.resolved = now, len(b.body)+packetOverhead, e.pacer.resolved
	typ := byte(lane)
	ask := e.pacer.sent(now, b.weight) || b.urgent || e.closing.why != nil ||
		lane != LaneDatagram && e.lanes[lane].sentBytes >= e.pacer.limit()
	if ask {
		typ |= flagAckNow
	}
	e.prober.sent(now, ask, lane == LaneDatagram && b.watched)
	out.Data = appendFrame(out.Data, typ, b.body)
	out.mark(lane)
}
