package protocol

import "github.com/piggyback/piggyback/session"

// Shared is one copy of a message, encoded once for many endpoints. Nobody changes it.
type Shared struct {
	// record is the message as a run holds it, and ends with its data.
	record []byte
	size   int
	run    runID
	key    keyID
	at     int64
	// plain is true if it has no effect but that the next tick makes the buffer leave.
	plain   bool
	lane    uint8
	small   [38]byte // spares most game messages a second allocation
	options session.Options
}

// Share copies a message whose options are valid.
func Share(now int64, data []byte, o *session.Options) *Shared {
	if o.Remove {
		data = nil
	}
	it := item{data: data, delivery: o.Delivery, channel: channelOf(o), rank: rankOf(o.Priority), from: o.From, key: o.Key, removed: o.Remove}
	m := &Shared{
		size: len(data), run: it.run(), key: keyOf(it.from, it.channel, it.key), at: now,
		plain: o.Priority == session.High && o.Receipt == nil, lane: expressLaneOf(o), options: *o,
	}
	m.record = append(it.appendHeader(m.small[:0], nil), data...)
	return m
}

// Data returns the copy.
func (m *Shared) Data() []byte { return m.record[len(m.record)-m.size:] }

// Options returns those that it was shared with.
func (m *Shared) Options() *session.Options { return &m.options }

// At returns when it was shared.
func (m *Shared) At() int64 { return m.at }

// Headroom is what an Endpoint is sure to accept with no effect but that the next
// tick makes its buffer leave. It holds until the next call to the Endpoint, so a
// caller can put such sends off.
type Headroom struct{ cost, keys, size int }

// Headroom returns the present one, for messages that cost less than limit together.
func (e *Endpoint) Headroom(limit int) Headroom {
	if e.closing.why != nil || !e.cfg.Gateway {
		return Headroom{}
	}
	return Headroom{
		cost: min(limit, e.cfg.MaxBacklog-e.backlog, e.cfg.FlushBytes-e.buf.waitingBytes, e.cfg.MaxBacklog/2-e.buf.waitingCost),
		keys: min(e.peer.MaxKeys-e.liveKeys, keySlack*e.peer.MaxKeys-len(e.keys)),
		size: e.peer.MaxMessage,
	}
}

// Narrow leaves what h and o have in common.
func (h *Headroom) Narrow(o Headroom) {
	*h = Headroom{cost: min(h.cost, o.cost), keys: min(h.keys, o.keys), size: min(h.size, o.size)}
}

// Take reports whether m is within the headroom, and if so uses its part up.
func (h *Headroom) Take(m *Shared) bool {
	if !m.plain || m.size+messageCost >= h.cost || m.size > h.size || h.keys <= 0 {
		return false
	}
	h.cost -= m.size + messageCost
	h.keys-- // as if every message were a new key
	return true
}
