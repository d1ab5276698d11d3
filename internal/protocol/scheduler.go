package protocol

import "math/bits"

// noneShare is how many bytes the others may send for each byte of None's.
// It leaves a margin over the promised 1/32.
const noneShare = 29

// scheduler shares a full link between the priorities by bytes, and between the
// flows of one priority by turns.
type scheduler struct {
	// pass is the bytes that a rank has sent, divided by its share, counted from
	// the rank that was furthest behind.
	pass       [rankNone]int
	noneCredit int
	lastFlow   [ranks]int
}

// pick chooses among ready, which has a mask of flows for each rank.
func (s *scheduler) pick(ready *[ranks]uint64) (flow int, rank uint8) {
	rank = rankNone
	for r := range s.pass {
		if ready[r] != 0 && (rank == rankNone || s.pass[r] < s.pass[rank]) {
			rank = uint8(r)
		}
	}
	if ready[rankNone] != 0 && s.noneCredit > 0 {
		rank = rankNone
	}
	flows := ready[rank]
	if later := flows >> (s.lastFlow[rank] + 1) << (s.lastFlow[rank] + 1); later != 0 {
		flows = later
	}
	s.lastFlow[rank] = bits.TrailingZeros64(flows)
	return s.lastFlow[rank], rank
}

// charge records that rank sent n bytes while the flows in ready competed.
func (s *scheduler) charge(ready *[ranks]uint64, rank uint8, n int) {
	if rank == rankNone {
		if s.noneCredit > 0 {
			s.noneCredit -= noneShare * n
		}
		return
	}
	if ready[rankNone] != 0 {
		s.noneCredit += n
	}
	// A rank that had nothing to send saves up no claim.
	least := s.pass[rank]
	for r := range s.pass {
		s.pass[r] = max(s.pass[r]-least, 0)
	}
	s.pass[rank] += n << rank
}

// creditReserve is the part of the peer's window that large messages leave to
// small ones, so that urgent messages can still pass.
const creditReserve = 64 << 10

// credit tracks the peer's window. A message on a stream spends its whole cost
// as it starts, so that one which has started can always finish.
type credit struct{ spent, returned int64 }

func (e *Endpoint) affordable(it *item) bool {
	need := e.credit.spent - e.credit.returned + int64(it.cost())
	if e.large(it) {
		need += creditReserve
	}
	return need <= int64(e.peer.Window)
}

// sendable returns a mask of the flows that could send if the pacer allowed.
func (e *Endpoint) sendable() uint64 {
	var mask uint64
	for i := range each((e.buf.used | e.busy&^(1<<LaneDatagram) | e.cutLanes) &^ (1 << flowParked)) {
		if e.nextRank(i) < ranks {
			mask |= 1 << i
		}
	}
	return mask
}

// nextRank returns the rank at which a flow would send, or ranks if it cannot.
func (e *Endpoint) nextRank(flow int) uint8 {
	head := e.buf.flow(flow).due.head
	rank := uint8(ranks)
	if head != nil && (flow >= flowDatagram || e.affordable(head)) {
		rank = head.rank
	}
	if flow >= flowDatagram || e.lanes[flow] == nil {
		return rank
	}
	l := e.lanes[flow]
	// A stream that a loss has stopped does not count against the others, so it
	// needs a bound of its own.
	if l.sentBytes >= e.pacer.limit() {
		return ranks
	}
	if l.cut.rest != nil {
		rank = min(rank, l.cut.rank)
	}
	if l.unsent != nil {
		rank = min(rank, l.unsent.rank)
	}
	return rank
}

// starved reports whether a due message waits for the peer's window.
func (e *Endpoint) starved() bool {
	for i := range each(e.buf.used & (1<<flowDatagram - 1)) {
		if head := e.buf.flow(i).due.head; head != nil && !e.affordable(head) {
			return true
		}
	}
	return false
}
