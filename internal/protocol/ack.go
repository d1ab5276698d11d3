package protocol

import "slices"

const (
	// maxSpans bounds the runs of datagram batches that a receiver remembers.
	maxSpans = 16
	noLane   = 0xff
)

// span is the batch numbers from start up to, but not including, end.
type span struct{ start, end int64 }

// spans is which datagram batches have arrived.
type spans struct {
	floor int64  // batches below it are void
	list  []span // lowest first
}

// end is one more than the highest number that has arrived.
func (s *spans) end() int64 {
	if len(s.list) == 0 {
		return s.floor
	}
	return s.list[len(s.list)-1].end
}

// add records a batch, and reports false if it is a repeat or void.
func (s *spans) add(n int64) bool {
	i := len(s.list)
	for i > 0 && s.list[i-1].start > n {
		i--
	}
	if n < s.floor || i > 0 && n < s.list[i-1].end {
		return false
	}
	if i > 0 && s.list[i-1].end == n {
		i--
		s.list[i].end++
	} else {
		s.list = slices.Insert(s.list, i, span{n, n + 1})
	}
	if i+1 < len(s.list) && s.list[i+1].start == n+1 {
		s.list[i].end = s.list[i+1].end
		s.list = slices.Delete(s.list, i+1, i+2)
	}
	if len(s.list) > maxSpans {
		s.raise(s.list[1].start)
	}
	return true
}

func (s *spans) raise(floor int64) {
	s.floor = max(s.floor, floor)
	s.list = slices.DeleteFunc(s.list, func(sp span) bool { return sp.end <= s.floor })
	if len(s.list) > 0 {
		s.list[0].start = max(s.list[0].start, s.floor)
	}
}

// sendAck adds an ack if one is owed and has a ride, or can wait no longer.
func (e *Endpoint) sendAck(now int64, out *Output) {
	n := len(out.Chunks)
	if e.in.ackAt == Never || n == 0 && now < e.in.ackAt {
		return
	}
	e.appendAck(now, out)
	if n > 0 {
		last, size := &out.Chunks[n-1], len(out.Data)
		if n > 1 {
			size -= out.Chunks[n-2].End
		}
		// An ack that is due stays off streams, where a loss would hold it up.
		if last.Lane == LaneDatagram && size <= e.cfg.BatchSize || last.Lane != LaneDatagram && now < e.in.ackAt {
			last.End = len(out.Data)
		}
	}
	if n == 0 || out.Chunks[n-1].End < len(out.Data) {
		out.mark(LaneDatagram)
	}
	e.in.ackAt = Never
}

func (e *Endpoint) appendAck(now int64, out *Output) {
	in := &e.in
	var scratch [128]byte
	b := appendVarint(scratch[:0], e.Time(now))
	b = appendVarint(b, in.consumed)
	if b = append(b, in.newestLane); in.newestLane != noLane {
		b = appendVarint(b, now-in.newestAt)
	}
	b = append(b, byte(len(in.datagrams.list)))
	above := int64(0)
	for i, sp := range slices.Backward(in.datagrams.list) {
		if i == len(in.datagrams.list)-1 {
			b = appendVarint(b, sp.end)
		} else {
			b = appendVarint(b, above-sp.end)
		}
		b, above = appendVarint(b, sp.end-sp.start), sp.start
	}
	for lane := range each(in.used) {
		b = appendVarint(append(b, byte(lane)), in.lanes[lane].next)
	}
	out.Data = appendFrame(out.Data, typeAck, b)
	in.reported, in.newestLane = in.consumed, noLane
}

// ack is a decoded ack frame.
type ack struct {
	time, consumed, held int64
	newestLane           int
	spans                [maxSpans]span // highest first
	spanCount            int
	lanes                uint64
	next                 [LaneDatagram + 1]int64 // per lane, one more than the highest batch
}

func (e *Endpoint) parseAck(body []byte, a *ack) error {
	r := reader{b: body}
	a.time, a.consumed = r.varint(maxVarint), r.varint(e.credit.spent)
	if a.newestLane = int(r.byte()); a.newestLane != noLane {
		a.held = r.varint(maxVarint)
	}
	if a.spanCount = int(r.byte()); a.spanCount > maxSpans {
		r.fail()
	}
	for i := 0; i < a.spanCount && !r.bad; i++ {
		sp := &a.spans[i]
		if i == 0 {
			sp.end = r.varint(e.lane(LaneDatagram).nextNumber)
			a.lanes, a.next[LaneDatagram] = 1<<LaneDatagram, sp.end
		} else {
			sp.end = a.spans[i-1].start - r.varint(a.spans[i-1].start)
		}
		sp.start = sp.end - r.varint(sp.end)
	}
	for len(r.b) > 0 {
		if lane := r.byte(); lane >= StreamLanes || e.lanes[lane] == nil {
			r.fail()
		} else {
			a.lanes |= 1 << lane
			a.next[lane] = r.varint(e.lanes[lane].nextNumber)
		}
	}
	if r.bad {
		return malformed("an ack does not parse, or covers what was never sent")
	}
	return nil
}

func (a *ack) covers(number int64) bool {
	return slices.ContainsFunc(a.spans[:a.spanCount], func(sp span) bool { return sp.start <= number && number < sp.end })
}
