package protocol

import (
	"bytes"
	"sync"

	"github.com/piggyback/piggyback/session"
)

// A rank is a priority counted from zero.
const (
	rankImmediate = iota
	rankHigh
	rankMedium
	rankLow
	rankNone
	ranks
)

func rankOf(p session.Priority) uint8 { return uint8(p - session.Immediate) }

func priorityOf(rank uint8) session.Priority { return session.Priority(rank) + session.Immediate }

// deliveryEvent carries a session.Event as JSON.
const deliveryEvent = session.Latest + 1

const (
	messageCost = session.MessageCost
	// smallData is the most that an item copies into storage that it reuses. It is
	// less than a batch, so such data is never cut up and outlived by its pieces.
	smallData = 256
)

// item is an unsent message. A Latest key keeps one item for as long as it lives.
type item struct {
	// recordStep touches these for every recipient, so they lie together.
	data  []byte
	order int64 // its place among all that was ever queued
	at    int64 // when Send was called
	// number is a sequenced message's number on its channel. For a key it is the
	// datagram batch that holds its present value unacknowledged, or -1.
	number    int64
	key, from uint32
	delivery  session.Delivery
	channel   uint8
	rank      uint8
	flow      uint8
	queued    bool
	removed   bool
	again     bool // a key's present value has been sent before
	onStream  bool // a value of this key is in flight on a stream

	prev, next *item
	receipt    func(session.Outcome)
	queuedAt   int64 // like at, but a replacement keeps it
	expires    int64
	storage    []byte
	queuedRank uint8 // like rank, but nothing raises it
}

var itemPool = sync.Pool{New: func() any { return new(item) }}

func newItem() *item { return itemPool.Get().(*item) }

func (it *item) free() {
	*it = item{storage: it.storage}
	itemPool.Put(it)
}

// setData copies data, unless it is shared: never to be changed by anyone.
func (it *item) setData(data []byte, shared bool) {
	switch {
	case shared:
		it.data = data
	case len(data) > smallData:
		it.data = bytes.Clone(data)
	default:
		it.storage = append(it.storage[:0], data...)
		it.data = it.storage
	}
}

func (it *item) cost() int { return len(it.data) + messageCost }

func (it *item) summary(now int64) session.Summary {
	return session.Summary{
		Waited: duration(now - it.queuedAt), Size: len(it.data), Key: it.key,
		Priority: priorityOf(it.rank), Queued: priorityOf(it.queuedRank),
		Delivery: it.delivery, Channel: it.channel, Removed: it.removed,
	}
}

func sequenced(d session.Delivery) bool {
	return d == session.Sequenced || d == session.ReliableSequenced
}

func droppable(d session.Delivery) bool { return d == session.Unreliable || d == session.Sequenced }

func datagramClass(d session.Delivery) bool { return droppable(d) || d == session.Latest }

// list is a queue of items, oldest first.
type list struct{ head, tail *item }

// maxPlaceSearch bounds insert's walk, so that moving many keys stays linear.
const maxPlaceSearch = 128

// insert puts it in the place that its order gives it.
func (l *list) insert(it *item) {
	after := l.tail
	for n := 0; after != nil && after.order > it.order && n < maxPlaceSearch; n++ {
		after = after.prev
	}
	it.prev = after
	if after == nil {
		it.next, l.head = l.head, it
	} else {
		it.next, after.next = after.next, it
	}
	if it.next == nil {
		l.tail = it
	} else {
		it.next.prev = it
	}
}

func (l *list) remove(it *item) {
	if it.prev == nil {
		l.head = it.next
	} else {
		it.prev.next = it.next
	}
	if it.next == nil {
		l.tail = it.prev
	} else {
		it.next.prev = it.prev
	}
	it.prev, it.next = nil, nil
}

// takeAll moves every item of o to the back of l.
func (l *list) takeAll(o *list) {
	if o.head == nil {
		return
	}
	if l.tail == nil {
		l.head = o.head
	} else {
		l.tail.next, o.head.prev = o.head, l.tail
	}
	l.tail = o.tail
	*o = list{}
}
