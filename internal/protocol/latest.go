package protocol

import (
	"fmt"

	"github.com/piggyback/piggyback/session"
)

// keyID is a peer, a Latest channel and a key in one word.
type keyID uint64

func keyOf(from uint32, channel uint8, key uint32) keyID {
	return keyID(from)<<37 | keyID(channel)<<32 | keyID(key)
}

// keySlack is how many times the live keys either end's table may hold, since a
// removed key stays in it until the peer has heard.
const keySlack = 2

// setKey gives a key a new value, or removes it.
func (e *Endpoint) setKey(now int64, data []byte, o *session.Options, shared bool) error {
	e.forgetStep()
	id := keyOf(o.From, uint8(o.Channel), o.Key)
	it := e.keys[id]
	wasLive := it != nil && !it.removed
	if !wasLive && !o.Remove && e.liveKeys >= e.peer.MaxKeys || it == nil && len(e.keys)/keySlack >= e.peer.MaxKeys {
		return fmt.Errorf("%w: the peer accepts %d", session.ErrTooManyKeys, e.peer.MaxKeys)
	}
	growth := len(data) + messageCost
	if it != nil && (it.queued || it.number >= 0) {
		growth -= it.cost()
	}
	if err := e.makeRoom(now, growth); err != nil {
		return err
	}
	e.backlog += growth
	if it == nil {
		it = newItem()
		it.delivery, it.from, it.channel, it.key, it.expires = session.Latest, o.From, uint8(o.Channel), o.Key, Never
		if e.keys == nil {
			e.keys = make(map[keyID]*item)
		}
		e.keys[id] = it
	}
	if wasLive && o.Remove {
		e.liveKeys--
	} else if !wasLive && !o.Remove {
		e.liveKeys++
	}

	replacing := it.queued
	if replacing {
		e.reportReplaced(now, it)
		e.buf.count(it, -1)
		it.rank = min(it.rank, rankOf(o.Priority))
	} else {
		it.rank, it.queuedRank, it.queuedAt = rankOf(o.Priority), rankOf(o.Priority), now
	}
	it.setData(data, shared)
	it.at, it.removed, it.receipt, it.number, it.again = now, o.Remove, o.Receipt, -1, false
	if replacing {
		e.buf.count(it, 1)
		e.reflow(it)
	} else {
		it.flow = e.flowOf(it)
		e.buf.push(it)
	}
	e.schedule(now, it, rankOf(o.Priority))
	return nil
}

func (e *Endpoint) reportReplaced(now int64, it *item) {
	if it.again { // it was on the link once, so it may have arrived
		e.resolve(it.receipt, session.Unconfirmed)
		return
	}
	e.counters.Replaced++
	if e.Tracer != nil {
		e.Tracer.Dropped(it.summary(now), session.Replaced)
	}
	e.resolve(it.receipt, session.Replaced)
}

// reflow moves a queued key to the flow that now suits it. It keeps its order.
func (e *Endpoint) reflow(it *item) {
	if flow := e.flowOf(it); flow != it.flow {
		e.buf.remove(it)
		it.flow = flow
		e.buf.restore(it)
	}
}

// keyArrived acts on the ack of a key's present value.
func (e *Endpoint) keyArrived(it *item) {
	e.backlog -= it.cost()
	if it.removed {
		// The peer may forget the key once it hears that older batches are void.
		e.prober.floorWanted = it.number + 1
		delete(e.keys, keyOf(it.from, it.channel, it.key))
		it.free()
		return
	}
	it.data, it.number = nil, -1
}

// keyLost queues a key's present value again, due and in its old place.
func (e *Endpoint) keyLost(now int64, it *item, receipt func(session.Outcome)) {
	it.number, it.again, it.receipt, it.queuedAt, it.queuedRank = -1, true, receipt, it.at, it.rank
	e.buf.restore(it)
	e.counters.Resent++
	if e.Tracer != nil {
		e.traceItem(now, it)
	}
}
