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
	watched  bool // it has Latest values or receipts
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
		b.watched, b.urgent = true, b.urgent || receipt != nil
	}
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

func (e *Endpoint) lane(i int) *sendLane { return made(&e.lanes[i]) }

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
