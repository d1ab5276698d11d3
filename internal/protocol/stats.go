package protocol

import (
	"time"

	"github.com/piggyback/piggyback/session"
)

// Counters returns the session's totals.
func (e *Endpoint) Counters() session.Counters { return e.counters }

// Stats returns a snapshot, without the state and transport, which the caller knows.
func (e *Endpoint) Stats(now int64) session.Stats {
	e.recordStep()
	s := session.Stats{
		RTT:           time.Duration(e.clock.rtt * float64(time.Millisecond)),
		Loss:          e.loss,
		Leaves:        e.leaveAt != Never,
		Backlog:       e.backlog,
		InFlight:      e.pacer.inFlight,
		InFlightLimit: e.pacer.limit(),
		LinkLimited:   e.attached && (e.pacer.limited(now) || !e.pacer.open() && e.sendable() != 0),
		PeerLimited:   e.starved(),
		Keys:          e.liveKeys,
		Counters:      e.counters,
	}
	if s.Leaves {
		s.LeavesIn = duration(max(e.leaveAt-now, 0))
	}
	for rank, t := range e.buf.queued {
		s.Queues[rank] = session.Queue{
			Priority: priorityOf(uint8(rank)), Messages: t.messages, Bytes: t.bytes,
			DueBytes: t.bytes - e.buf.waiting[rank].bytes,
		}
	}
	for i := range each(e.buf.used) {
		for _, l := range [...]list{e.buf.flow(i).due, e.buf.flow(i).waiting} {
			// Only an ordered flow mixes ranks, so elsewhere the head is the oldest.
			for it := l.head; it != nil; it = it.next {
				q := &s.Queues[it.rank]
				q.Oldest = max(q.Oldest, duration(now-it.queuedAt))
				if it.rank == l.tail.rank {
					break
				}
			}
		}
	}
	for i := range each(e.cutLanes) {
		cut := &e.lanes[i].cut
		q := &s.Queues[cut.rank]
		q.Messages, q.Bytes, q.DueBytes = q.Messages+1, q.Bytes+len(cut.rest), q.DueBytes+len(cut.rest)
		q.Oldest = max(q.Oldest, duration(now-cut.queuedAt))
	}
	s.Priority = session.None
	if e.raised {
		s.Priority = session.High
	}
	for _, q := range s.Queues {
		if q.Messages > 0 {
			s.Priority = min(s.Priority, q.Priority)
		}
	}
	return s
}
