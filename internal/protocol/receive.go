package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/piggyback/piggyback/session"
)

const (
	// maxEvent bounds an event's JSON.
	maxEvent = 8 << 10
	slabSize = 1 << 10
)

// Cost is what a delivered message holds of the receiver's window.
type Cost struct {
	bytes  int32
	stream bool
}

// record is a message as it is decoded.
type record struct {
	session.Message
	time     int64
	sequence int64
	version  int64 // of a Latest value: the batches before it are older
	size     int
}

type receiveLane struct {
	next int64
	cut  *record // a message whose rest is yet to come
}

// receiver is the receiving side of a session.
type receiver struct {
	lanes     []*receiveLane
	used      uint64
	datagrams spans
	keys      keyTable
	sequences *[session.Channels]sequenceTable

	// The window. Streams are held to it by credit. Datagrams can be lost, which
	// would leak credit, so a full receiver drops them instead.
	started, consumed, reported int64
	datagramBytes               int

	ackAt      int64
	newestLane byte // of the last batch to arrive, which the ack times
	newestAt   int64

	slab []byte
}

// keep copies a message's data. Small ones share an allocation, packed so that
// the window bounds the memory that they hold.
func (in *receiver) keep(data []byte) []byte {
	if len(data) > smallData {
		return bytes.Clone(data)
	}
	if len(data) > len(in.slab) {
		in.slab = make([]byte, slabSize)
	}
	n := copy(in.slab, data)
	data, in.slab = in.slab[:n:n], in.slab[n:]
	return data
}

func (in *receiver) restart(now int64) {
	in.newestLane = noLane
	if in.used != 0 { // spare the peer a resend of what has arrived
		in.ackAt = now
	}
}

// Receive takes whole frames from the connection, and keeps no reference to
// them. Malformed bytes close the session. It returns the messages and bytes that
// the peer chose to send: a small frame without messages counts as one, and an ack
// that a batch called for as nothing.
func (e *Endpoint) Receive(now int64, data []byte) (messages, size int) {
	if !e.attached {
		return 0, 0
	}
	if len(data) == 0 {
		messages = 1
	}
	e.heardAt = now
	e.counters.BytesReceived += uint64(len(data))
	for len(data) > 0 && e.closing.phase != phaseDone {
		frame, rest, err := SplitFrame(data)
		n := 0
		if err == nil {
			n, err = e.receiveFrame(now, frame[0], frameBody(frame))
		}
		if err != nil {
			e.Abort(now, AsCloseError(err, session.CodeProtocol))
			break
		}
		switch data = rest; {
		case frame[0] == typeAck && e.acksEarned > 0:
			e.acksEarned--
		case len(frame) >= minDatagram: // such as a piece of a large message
			messages, size = messages+n, size+len(frame)
		default:
			messages, size = messages+max(n, 1), size+len(frame)
		}
	}
	return messages, size
}

func (e *Endpoint) receiveFrame(now int64, typ byte, body []byte) (int, error) {
	lane := typ &^ flagAckNow
	switch {
	case typ == typeClose:
		why := parseClose(body)
		if !why.Remote {
			return 0, why
		}
		e.closedByPeer(now, why)
		return 0, nil
	case e.closing.phase > phaseDraining, typ&(flagAckNow|typeExtension) == typeExtension:
		return 0, nil
	case typ == typeAck:
		return 0, e.receiveAck(now, body)
	case lane > LaneDatagram:
		return 0, malformed("unexpected frame type %#x", typ)
	}
	e.in.ackAt = min(e.in.ackAt, now+ackDelay)
	if typ&flagAckNow != 0 {
		e.in.ackAt = now
	}
	if lane == LaneDatagram {
		return e.receiveDatagram(now, &reader{b: body})
	}
	return e.receiveStream(now, lane, &reader{b: body})
}

func (e *Endpoint) receiveDatagram(now int64, r *reader) (int, error) {
	in := &e.in
	number := r.varint(maxVarint - 1)
	floor := number - r.varint(number)
	if r.bad {
		return 0, malformed("a batch's header does not parse")
	}
	if len(r.b) > 0 && in.datagramBytes > e.cfg.Limits.Window {
		return 0, nil
	}
	expected := in.datagrams.end()
	e.raiseFloor(floor)
	if !in.datagrams.add(number) {
		return 0, nil
	}
	if number > expected {
		in.ackAt = now
	}
	if number >= expected {
		in.newestLane, in.newestAt = LaneDatagram, now
	}
	return e.receiveRuns(now, LaneDatagram, number, r)
}

func (e *Endpoint) raiseFloor(floor int64) {
	if floor > e.in.datagrams.floor {
		e.in.datagrams.raise(floor)
	}
	if floor > e.in.keys.floor {
		e.in.keys.forget(floor)
	}
}

func (e *Endpoint) receiveStream(now int64, lane byte, r *reader) (int, error) {
	l := madeAt(&e.in.lanes, int(lane))
	number := r.varint(l.next)
	if r.bad {
		return 0, malformed("lane %d skipped batch %d", lane, l.next)
	}
	if number < l.next { // sent again after a resume
		return 0, nil
	}
	l.next++
	e.in.used |= 1 << lane
	e.in.newestLane, e.in.newestAt = lane, now
	if rec := l.cut; rec != nil {
		if rec.Data = append(rec.Data, r.take(rec.size-len(rec.Data))...); len(rec.Data) < rec.size {
			return 0, nil
		}
		l.cut = nil
		if err := e.deliver(now, rec, true, true); err != nil {
			return 0, err
		}
	}
	return e.receiveRuns(now, lane, number, r)
}

// receiveRuns decodes and delivers the messages of a batch.
func (e *Endpoint) receiveRuns(now int64, lane byte, number int64, r *reader) (int, error) {
	var rec record
	total := 0
	for len(r.b) > 0 {
		count, err := e.readRun(lane, r, &rec)
		if err != nil {
			return total, err
		}
		for range count {
			rec.version = number + 1
			if err := e.receiveRecord(now, lane, r, &rec); err != nil {
				return total, err
			}
			rec.sequence++
			total++
		}
	}
	return total, nil
}

func (e *Endpoint) readRun(lane byte, r *reader, rec *record) (int, error) {
	tag, shape, stamp := r.byte(), r.byte(), r.varint(maxVarint)
	rec.Message = session.Message{
		Delivery: session.Delivery(tag >> 5), Channel: int(tag & 31), Priority: priorityOf(shape >> 5),
	}
	rec.time += unzigzag(stamp >> 1)
	if stamp&1 != 0 {
		rec.From = uint32(r.varint(session.MaxPeer))
	}
	if sequenced(rec.Delivery) {
		rec.sequence = r.varint(maxVarint - maxRun)
	}
	if r.bad || shape>>5 >= ranks || rec.time < 0 || rec.time > maxVarint {
		return 0, malformed("a run's header does not parse")
	}
	var fits bool
	switch {
	case lane < laneReliable:
		fits = rec.Delivery == session.Ordered && rec.Channel == int(lane)
	case lane < laneEvents:
		fits = rec.Delivery != session.Ordered && rec.Delivery <= session.Latest
	case lane == laneEvents:
		fits = rec.Delivery == deliveryEvent && !e.cfg.Gateway
	default:
		fits = datagramClass(rec.Delivery)
	}
	if !fits {
		return 0, malformed("lane %d cannot carry delivery %d on channel %d", lane, rec.Delivery, rec.Channel)
	}
	if rec.From != 0 && e.cfg.Gateway {
		return 0, malformed("a client cannot speak for a peer")
	}
	return int(shape&31) + 1, nil
}

func (e *Endpoint) receiveRecord(now int64, lane byte, r *reader, rec *record) error {
	stream := lane != LaneDatagram
	if rec.Delivery == session.Latest {
		rec.Key = uint32(r.varint(math.MaxUint32))
		if stream {
			rec.version = r.varint(maxVarint)
			e.raiseFloor(rec.version - r.varint(rec.version))
		}
	}
	rec.size = int(r.varint(math.MaxInt32))
	if rec.Delivery == session.Latest {
		rec.Removed, rec.size = rec.size == 0, max(rec.size-1, 0)
	}
	limit := e.cfg.Limits.MaxMessage
	if rec.Delivery == deliveryEvent {
		limit = maxEvent
	}
	if rec.size > limit {
		return &session.CloseError{
			Code:   session.CodeTooLarge,
			Reason: fmt.Sprintf("a message of %d bytes, and the limit is %d", rec.size, limit),
		}
	}
	rec.Data = r.take(rec.size)
	if r.bad || !stream && len(rec.Data) < rec.size || stream && rec.Removed {
		return malformed("a message does not parse")
	}
	if stream {
		if e.in.started += int64(rec.size + messageCost); e.in.started-e.in.consumed > int64(e.cfg.Limits.Window) {
			return malformed("more than the window of %d bytes was sent", e.cfg.Limits.Window)
		}
		if len(rec.Data) < rec.size {
			cut := *rec
			cut.Data = bytes.Clone(rec.Data)
			e.in.lanes[lane].cut = &cut
			return nil
		}
	}
	return e.deliver(now, rec, stream, false)
}

// deliver hands a whole message to the sink, unless a newer one came first. It
// copies the data unless that is owned.
func (e *Endpoint) deliver(now int64, rec *record, stream, owned bool) error {
	in := &e.in
	cost := Cost{bytes: int32(rec.size + messageCost), stream: stream}
	if !stream {
		in.datagramBytes += int(cost.bytes)
	}
	fresh := true
	switch {
	case rec.Delivery == deliveryEvent:
		var ev session.Event
		if json.Unmarshal(rec.Data, &ev) != nil || ev.Type == "" {
			return malformed("an event does not parse")
		}
		e.sink.Event(ev, cost)
		return nil
	case sequenced(rec.Delivery):
		fresh = made(&in.sequences)[rec.Channel].admit(rec.From, rec.sequence)
	case rec.Delivery == session.Latest:
		fresh = in.keys.set(keyOf(rec.From, uint8(rec.Channel), rec.Key), rec.version, rec.Removed, stream)
		if len(in.keys.states) > keySlack*e.cfg.Limits.MaxKeys {
			return &session.CloseError{
				Code:   session.CodeTooManyKeys,
				Reason: fmt.Sprintf("more than %d live keys", e.cfg.Limits.MaxKeys),
			}
		}
	}
	if !fresh {
		e.Consume(now, cost)
		return nil
	}
	if !owned {
		rec.Data = in.keep(rec.Data)
	}
	sentAt := rec.time
	if e.cfg.Gateway { // a client cannot claim the future
		sentAt = min(sentAt, e.Time(now))
	}
	rec.SentAt = time.UnixMilli(e.clock.start + sentAt)
	e.counters.MessagesReceived++
	if e.Tracer != nil {
		e.Tracer.Received(session.Summary{
			Size: rec.size, Key: rec.Key, Priority: rec.Priority, Queued: rec.Priority,
			Delivery: rec.Delivery, Channel: uint8(rec.Channel), Removed: rec.Removed,
		})
	}
	e.sink.Message(rec.Message, cost)
	return nil
}

// Consume returns a delivered message's share of the window.
func (e *Endpoint) Consume(now int64, cost Cost) {
	in := &e.in
	if !cost.stream {
		in.datagramBytes -= int(cost.bytes)
		return
	}
	if in.consumed += int64(cost.bytes); in.consumed-in.reported >= creditReserve {
		in.ackAt = min(in.ackAt, now)
	}
}
