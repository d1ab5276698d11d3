package protocol

import (
	"sync"

	"github.com/piggyback/piggyback/session"
)

const (
	// maxBatchOverhead is the most that a batch adds to one message: the frame's
	// header, the batch's, the run's and the message's own.
	maxBatchOverhead = 56
	// maxRun is how many messages share one run's header.
	maxRun = 32
	// runSpan is the number of milliseconds whose messages share a run's time.
	runSpan = 4
	// packetOverhead stands for the IP, UDP and QUIC headers, which the link
	// carries too.
	packetOverhead = 54
)

// carried is a message whose fate someone wants to know.
type carried struct {
	key     *item // set for a Latest value
	receipt func(session.Outcome)
}

// batch is a frame of messages, kept until it is acknowledged or lost.
type batch struct {
	next     *batch
	number   int64
	floor    int64
	body     []byte
	carried  []carried
	messages int
	rank     uint8
	urgent   bool // a receipt waits for its ack

	// Set each time that it is sent.
	sentAt   int64
	weight   int   // what it adds to the bytes in flight; 0 once it has left the path
	resolved int64 // the pacer's total at that time
}

var batchPool = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) free() {
	clear(b.carried)
	*b = batch{body: b.body[:0], carried: b.carried[:0]}
	batchPool.Put(b)
}

func (b *batch) carry(key *item, receipt func(session.Outcome)) {
	if key != nil || receipt != nil {
		b.carried = append(b.carried, carried{key, receipt})
		b.urgent = b.urgent || receipt != nil
	}
}

// encoder appends messages to a batch. Like neighbours share a run.
type encoder struct {
	*batch
	limit  int   // of the body
	offset int64 // from the caller's clock to the session's

	// The open run.
	countAt   int
	count     int
	tag, rank uint8
	from      uint32
	time      int64
	sequence  int64
}

// add appends it, and returns the part of its data that did not fit. Unless cut
// is set it adds all or nothing. version goes with a Latest value on a stream.
func (c *encoder) add(it *item, cut bool, version []byte) (rest []byte, ok bool) {
	b := c.body
	tag, time := uint8(it.delivery)<<5|it.channel, max(it.at+c.offset, 0)
	joins := c.count > 0 && c.count < maxRun && tag == c.tag && it.rank == c.rank && it.from == c.from &&
		time >= c.time && time < c.time+runSpan && (!sequenced(it.delivery) || it.number == c.sequence)
	if !joins {
		b = append(b, tag, it.rank<<5)
		if it.from == 0 {
			b = appendVarint(b, zigzag(time-c.time)<<1)
		} else {
			b = appendVarint(appendVarint(b, zigzag(time-c.time)<<1|1), int64(it.from))
		}
		if sequenced(it.delivery) {
			b = appendVarint(b, it.number)
		}
	}
	size := int64(len(it.data))
	if it.delivery == session.Latest {
		b = append(appendVarint(b, int64(it.key)), version...)
		if !it.removed {
			size++
		}
	}
	b = appendVarint(b, size)
	room := c.limit - len(b)
	if room < len(it.data) && (!cut || room < 1) {
		return nil, false
	}

	if joins {
		b[c.countAt]++
		c.count++
	} else {
		c.countAt, c.count = len(c.body)+1, 1
		c.tag, c.rank, c.from, c.time = tag, it.rank, it.from, time
	}
	c.sequence = it.number + 1
	c.messages++
	c.body = b
	if room < len(it.data) {
		rest = it.data[room:]
	}
	c.body = append(c.body, it.data[:len(it.data)-len(rest)]...)
	return rest, true
}

// sendLane is the sending side of a lane.
type sendLane struct {
	head, tail *batch // unacknowledged, oldest first
	unsent     *batch // the first of them that this connection has not carried
	nextNumber int64
	sentBytes  int // of the unacknowledged batches that this connection has carried
	progressAt int64
	cut        cutMessage
}

// cutMessage is a large message whose first part has been sent.
type cutMessage struct {
	carried
	rest     []byte
	rank     uint8
	queuedAt int64
}

// floor is the lowest batch number that is not resolved.
func (l *sendLane) floor() int64 {
	if l.head != nil {
		return l.head.number
	}
	return l.nextNumber
}

func (l *sendLane) push(b *batch) {
	if l.head == nil {
		l.head = b
	} else {
		l.tail.next = b
	}
	l.tail = b
	l.nextNumber++
}

func (e *Endpoint) lane(i int) *sendLane {
	if e.lanes[i] == nil {
		e.lanes[i] = new(sendLane)
	}
	return e.lanes[i]
}

// newBatch starts the next batch of a lane. It takes its number when pushed.
func (e *Endpoint) newBatch(lane int) encoder {
	l := e.lane(lane)
	b := batchPool.Get().(*batch)
	b.number, b.floor = l.nextNumber, l.floor()
	b.body = appendVarint(b.body, b.number)
	if lane == LaneDatagram {
		b.body = appendVarint(b.body, b.number-b.floor)
	}
	return encoder{batch: b, limit: e.cfg.BatchSize - frameHeader, offset: e.clock.offset}
}
