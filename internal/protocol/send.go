package protocol

import (
	"encoding/json"
	"fmt"

	"github.com/piggyback/piggyback/session"
)

const (
	// defaultTTL is added to a priority's hold.
	defaultTTL = 1000
	// sweepInterval spaces the walks that look for expired messages.
	sweepInterval = 50
)

// Send queues a message. It copies data, unless that is shared: never to be
// changed again by anyone. The options must be valid.
func (e *Endpoint) Send(now int64, data []byte, o *session.Options, shared bool) error {
	if o.Remove {
		data = nil
	}
	switch {
	case e.closing.why != nil:
		return e.closing.why
	case o.From != 0 && !e.cfg.Gateway:
		return fmt.Errorf("%w: only a gateway can set From", session.ErrOptions)
	case len(data) > e.peer.MaxMessage && o.Delivery != deliveryEvent:
		return fmt.Errorf("%w: %d bytes, and the peer accepts %d", session.ErrTooLarge, len(data), e.peer.MaxMessage)
	case len(data)+messageCost > e.cfg.MaxBacklog:
		return fmt.Errorf("%w: %d bytes, and the backlog holds %d", session.ErrTooLarge, len(data), e.cfg.MaxBacklog)
	}
	if o.Delivery == session.Latest {
		return e.setKey(now, data, o, shared)
	}
	return e.enqueue(now, data, o, shared)
}

// SendEvent queues an event, at High priority.
func (e *Endpoint) SendEvent(now int64, ev session.Event) error {
	data, err := json.Marshal(ev)
	if err != nil {
		return err
	}
	if len(data) > maxEvent {
		return fmt.Errorf("%w: an event of %d bytes, and the limit is %d", session.ErrTooLarge, len(data), maxEvent)
	}
	return e.Send(now, data, &session.Options{Delivery: deliveryEvent}, true)
}

func (e *Endpoint) enqueue(now int64, data []byte, o *session.Options, shared bool) error {
	e.recordStep() // for an exact backlog
	if droppable(o.Delivery) && !e.shed(now, len(data)+messageCost) {
		e.counters.Expired++
		e.resolve(o.Receipt, session.Expired)
		return nil
	}
	if err := e.makeRoom(now, len(data)+messageCost); err != nil {
		return err
	}
	it := newItem()
	it.setData(data, shared)
	it.at, it.queuedAt, it.expires = now, now, Never
	it.delivery, it.rank, it.from, it.receipt = o.Delivery, rankOf(o.Priority), o.From, o.Receipt
	it.queuedRank = it.rank
	it.channel = channelOf(o)
	if sequenced(o.Delivery) {
		it.number = made(&e.nextSequence)[it.channel]
		e.nextSequence[it.channel]++
	}
	if droppable(o.Delivery) {
		if o.TTL > 0 {
			it.expires = now + millis(o.TTL)
		} else if it.rank != rankNone {
			it.expires = now + e.cfg.hold(it.rank) + defaultTTL
		}
		e.sweepAt = min(e.sweepAt, it.expires)
	}
	it.flow = e.flowOf(it)
	if o.Delivery == session.Ordered {
		e.buf.promote(it.flow, it.rank)
		if l := e.lanes[it.flow]; l != nil && l.cut.rest != nil {
			l.cut.rank = min(l.cut.rank, it.rank)
		}
	}
	e.buf.push(it)
	e.backlog += it.cost()
	e.schedule(now, it, it.rank)
	return nil
}

func channelOf(o *session.Options) uint8 {
	if o.Delivery == session.Reliable || o.Delivery == session.Unreliable {
		return 0
	}
	return uint8(o.Channel)
}

func (e *Endpoint) flowOf(it *item) uint8 {
	switch {
	case it.delivery == session.Ordered:
		return it.channel
	case it.delivery == deliveryEvent:
		return laneEvents
	case it.onStream:
		return flowParked
	case datagramClass(it.delivery) && !e.large(it):
		return flowDatagram + it.rank
	}
	return laneReliable + it.rank
}

// large reports whether it might not fit a batch of its own.
func (e *Endpoint) large(it *item) bool { return len(it.data) > e.cfg.BatchSize-maxBatchOverhead }

// makeRoom finds space in the backlog for n bytes, or closes the session.
func (e *Endpoint) makeRoom(now int64, n int) error {
	if !e.shed(now, n) {
		e.Abort(now, &session.CloseError{
			Code:   session.CodeTooSlow,
			Reason: fmt.Sprintf("more than %d bytes were unsent or unacknowledged", e.cfg.MaxBacklog),
		})
		return e.closing.why
	}
	return nil
}

// shed drops Unreliable and Sequenced messages, the least urgent and the oldest
// first, and reports whether n more bytes then fit the backlog.
func (e *Endpoint) shed(now int64, n int) bool {
	if e.backlog+n <= e.cfg.MaxBacklog {
		return true
	}
	// Dropping more than is needed spares the next Send this walk.
	target := e.cfg.MaxBacklog - e.cfg.MaxBacklog/16 - n
	for rank := rankNone; rank >= 0 && e.buf.droppables > 0; rank-- {
		for it := range e.buf.items(true) {
			if e.backlog > target && int(it.rank) == rank && droppable(it.delivery) {
				e.expire(now, it)
			}
		}
	}
	return e.backlog+n <= e.cfg.MaxBacklog
}

func (e *Endpoint) expire(now int64, it *item) {
	e.buf.remove(it)
	e.backlog -= it.cost()
	e.counters.Expired++
	if e.Tracer != nil {
		e.Tracer.Dropped(it.summary(now), session.Expired)
	}
	e.resolve(it.receipt, session.Expired)
	it.free()
}

// sweep drops what has outlived its TTL, and with it its claim on a tick.
func (e *Endpoint) sweep(now int64) {
	e.sweepAt = Never
	if e.buf.droppables == 0 {
		return
	}
	leaveAt := int64(Never)
	for it := range e.buf.items(true) {
		if it.expires <= now {
			e.expire(now, it)
			continue
		}
		e.sweepAt = min(e.sweepAt, max(it.expires, now+sweepInterval))
		if it.order >= e.buf.dueBefore && it.rank != rankNone {
			leaveAt = min(leaveAt, it.queuedAt+e.cfg.hold(it.rank))
		}
	}
	if !e.raised {
		e.leaveAt = max(e.leaveAt, leaveAt)
	}
}
