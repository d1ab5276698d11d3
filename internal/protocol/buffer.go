package protocol

import (
	"iter"
	"math/bits"

	"github.com/piggyback/piggyback/session"
)

// A flow is a queue whose messages leave in order. Each stream lane has one,
// with the lane's number.
const (
	flowDatagram = StreamLanes // the first of five, one for each priority
	// flowParked holds keys that wait for their value on a stream to arrive.
	flowParked = flowDatagram + ranks
)

type flow struct{ due, waiting list }

type tally struct{ messages, bytes int }

// buffer holds the unsent messages. They wait until the buffer leaves, and are
// then due until the link takes them.
type buffer struct {
	flows     []*flow
	used      uint64 // a bit for each flow that holds something
	nextOrder int64
	dueBefore int64 // items of a lower order are due

	queued, waiting [ranks]tally // queued includes waiting
	waitingBytes    int
	waitingCost     int          // their part of the backlog
	promoted        [ranks]int32 // of waiting, those that a later message raised to this rank
	droppables      int
}

// each yields the set bits of a mask, lowest first.
func each(mask uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for m := mask; m != 0 && yield(bits.TrailingZeros64(m)); {
			m &= m - 1
		}
	}
}

// made returns *p, which it allocates on first use. Most sessions use few of their
// flows, lanes and channels, and a gateway holds thousands of sessions.
func made[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

// madeAt is made for an element of a table, which grows to hold it.
func madeAt[T any](table *[]*T, i int) *T {
	if i >= len(*table) {
		*table = append(*table, make([]*T, i+1-len(*table))...)
	}
	return made(&(*table)[i])
}

func (b *buffer) flow(i int) *flow { return madeAt(&b.flows, i) }

func (b *buffer) listOf(it *item) *list {
	if it.order < b.dueBefore {
		return &b.flow(int(it.flow)).due
	}
	return &b.flow(int(it.flow)).waiting
}

// count adds it to the tallies, or with a sign of -1 takes it out.
func (b *buffer) count(it *item, sign int) {
	size := sign * len(it.data)
	b.queued[it.rank].messages += sign
	b.queued[it.rank].bytes += size
	if it.order >= b.dueBefore {
		b.waiting[it.rank].messages += sign
		b.waiting[it.rank].bytes += size
		b.waitingBytes += size
		if it.rank < it.queuedRank && it.delivery == session.Ordered {
			b.promoted[it.rank] += int32(sign)
		}
		b.waitingCost += sign * it.cost()
	}
	if droppable(it.delivery) {
		b.droppables += sign
	}
}

// push adds a new item at the back of its flow.
func (b *buffer) push(it *item) {
	it.order = b.nextOrder
	b.nextOrder++
	b.restore(it)
}

// restore adds an item that has had a place before.
func (b *buffer) restore(it *item) {
	b.listOf(it).insert(it)
	b.used |= 1 << it.flow
	b.count(it, 1)
	it.queued = true
}

func (b *buffer) remove(it *item) {
	b.listOf(it).remove(it)
	if f := b.flow(int(it.flow)); f.due.head == nil && f.waiting.head == nil {
		b.used &^= 1 << it.flow
	}
	b.count(it, -1)
	it.queued = false
}

// promote raises everything in a flow to at least rank. Ranks never rise
// towards the back of an ordered flow, so the walk ends at the first that is
// high enough.
func (b *buffer) promote(flow, rank uint8) {
	f := b.flow(int(flow))
	for _, it := range [...]*item{f.waiting.tail, f.due.tail} {
		for ; it != nil && it.rank > rank; it = it.prev {
			b.count(it, -1)
			it.rank = rank
			b.count(it, 1)
		}
	}
}

// leave makes everything due.
func (b *buffer) leave() {
	for i := range each(b.used) {
		b.flow(i).due.takeAll(&b.flow(i).waiting)
	}
	b.dueBefore = b.nextOrder
	b.waiting, b.promoted = [ranks]tally{}, [ranks]int32{}
	b.waitingBytes, b.waitingCost = 0, 0
}

// items yields the waiting items, and the due ones too if asked. The caller may
// remove the one that it has been given.
func (b *buffer) items(due bool) iter.Seq[*item] {
	return func(yield func(*item) bool) {
		for i := range each(b.used) {
			for part, it := range [...]*item{b.flow(i).due.head, b.flow(i).waiting.head} {
				for it != nil && (due || part == 1) {
					next := it.next
					if !yield(it) {
						return
					}
					it = next
				}
			}
		}
	}
}

// topRank returns the most urgent rank with a message, or ranks if none has.
func topRank(t *[ranks]tally) uint8 {
	for rank := range t {
		if t[rank].messages > 0 {
			return uint8(rank)
		}
	}
	return ranks
}
