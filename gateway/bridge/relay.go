package bridge

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/bridge/internal/wire"
	"github.com/piggyback/piggyback/session"
)

// relay is one room's peers as this gateway sees them. It exists while some of
// them are here.
type relay struct {
	bridge      *Bridge
	name, token string
	room        *gateway.Room

	mu     sync.Mutex
	peers  map[uint32]*peer // by the number that clients here know
	locals []*peer
	// sequenced is how the last message on each sequenced channel travelled.
	sequenced [session.Channels]route
	sharing
}

type route struct {
	used     bool
	priority session.Priority
	delivery session.Delivery
}

// peer is a session's stay in a relay room, here or on another gateway.
type peer struct {
	relay    *relay
	member   *member // nil if it is on another gateway
	number   uint32
	identity string
	values   map[valueKey]wire.Value
	bytes    int
	spoken   bool
}

type valueKey struct {
	channel int
	key     uint32
}

func keyOf(v wire.Value) valueKey { return valueKey{v.Options.Channel, v.Options.Key} }

// countedPeers numbers the peers of a lone gateway: small numbers are short on the wire.
func countedPeers() func() uint32 {
	var mu sync.Mutex
	var last uint32
	return func() uint32 {
		mu.Lock()
		defer mu.Unlock()
		last = last%session.MaxPeer + 1
		return last
	}
}

// randomPeer lets gateways number their peers without asking each other.
func randomPeer() uint32 { return 1 + rand.Uint32N(session.MaxPeer) }

func (b *Bridge) newRelay(name string) *relay {
	r := &relay{
		bridge: b, name: name, token: wire.RoomToken(name), peers: make(map[uint32]*peer),
		room: b.gateway.NewRoom(gateway.RoomConfig{KeepLatest: true, OnRefused: refused}),
	}
	if b.link != nil {
		r.stream, r.streams = 1+rand.Uint64N(math.MaxUint64), make(map[uint64]*stream)
		r.subject = b.link.prefix + relaySubject + r.token
		r.unsubscribe = b.link.subscribe(relaySubject+r.token, b.frames)
		r.publish(wire.Frame{Kind: wire.KindAsk})
	}
	return r
}

func (r *relay) full() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.peers) >= r.bridge.cfg.RoomSize
}

// enter seats m, and tells it who is there and what they keep.
func (r *relay) enter(m *member) *peer {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.add(r.bridge.nextPeer(), m.session.Identity())
	p.member, r.locals = m, append(r.locals, p)
	m.notify(p.event(session.EventSelf, ""))
	for _, other := range r.peers {
		if other != p {
			m.notify(other.event(session.EventJoin, ""))
		}
	}
	m.session.Flush()
	if err := r.room.Join(m.session); err != nil {
		m.gap(gapRefused)
	}
	r.publish(wire.Frame{Kind: wire.KindPeer, Peer: p.number, Text: p.identity})
	return p
}

// exit unseats a local peer, and reports whether it was the last.
func (r *relay) exit(p *peer, reason string) (empty bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.locals = slices.DeleteFunc(r.locals, func(o *peer) bool { return o == p })
	r.room.Leave(p.member.session)
	r.remove(p, reason)
	if p.member.session.Context().Err() == nil { // it lives on, in another room or in none
		for _, other := range r.peers {
			p.member.notify(other.event(session.EventLeave, reason))
		}
	}
	r.publish(wire.Frame{Kind: wire.KindLeave, Peer: p.number, Text: reason})
	if len(r.locals) == 0 && r.unsubscribe != nil {
		r.unsubscribe()
	}
	return len(r.locals) == 0
}

// add makes a peer known here: by the number that it asks for, unless that is taken.
func (r *relay) add(number uint32, identity string) *peer {
	for r.peers[number] != nil {
		number = r.bridge.nextPeer()
	}
	p := &peer{relay: r, number: number, identity: identity}
	r.peers[number] = p
	r.tell(p.event(session.EventJoin, ""))
	return p
}

func (r *relay) remove(p *peer, reason string) {
	for _, v := range p.values {
		r.removeValue(p, v)
	}
	delete(r.peers, p.number)
	if p.spoken {
		r.flush()
	}
	r.tell(p.event(session.EventLeave, reason))
}

func (r *relay) removeValue(p *peer, v wire.Value) {
	v.Data, v.Options.Remove, v.Options.Priority = nil, true, session.High
	_ = r.deliver(p, v) // a removal is within every share
}

func (p *peer) event(kind session.EventType, reason string) session.Event {
	return session.Event{Type: kind, Peer: p.number, Identity: p.identity, Room: p.relay.name, Reason: reason}
}

func (r *relay) tell(ev session.Event) {
	for _, p := range r.locals {
		p.member.notify(ev)
	}
}

func (r *relay) gap(reason gapReason) {
	for _, p := range r.locals {
		p.member.gap(reason)
	}
}

// flush puts what waits on the wire, where what comes next cannot outrank it.
func (r *relay) flush() {
	for _, p := range r.locals {
		p.member.session.Flush()
	}
}

// send relays a local peer's message, or says why the peer must go.
func (r *relay) send(p *peer, v wire.Value) *session.CloseError {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.peers[p.number] != p { // the backend has just moved it
		if !wire.Droppable(v.Options.Delivery) {
			p.member.gap(gapToPeers)
		}
		return nil
	}
	if why := r.deliver(p, v); why != nil {
		return why
	}
	r.publish(wire.Frame{Kind: wire.KindMessage, Peer: p.number, Values: []wire.Value{v}})
	return nil
}

// dropped reports that a local peer's reliable message will not be relayed.
func (r *relay) dropped() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gap(gapFromPeers)
	r.sent.Reliable++ // other gateways see the hole
}

// deliver gives the members here a peer's message, unless it is beyond the peer's share.
func (r *relay) deliver(p *peer, v wire.Value) *session.CloseError {
	o := v.Options
	o.From = p.number
	// The first message must not overtake the join event.
	overtakes := !p.spoken
	switch o.Delivery {
	case session.Latest:
		if changed, why := p.keep(v); !changed {
			return why
		}
	case session.Sequenced, session.ReliableSequenced:
		// All senders share a client's counter, so overtaking would drop another's message.
		last, this := &r.sequenced[o.Channel], route{true, o.Priority, o.Delivery}
		overtakes, *last = overtakes || last.used && *last != this, this
	}
	if p.spoken = true; overtakes {
		r.flush()
	}
	var sender *gateway.Session
	if p.member != nil {
		sender = p.member.session
	}
	if err := r.room.SendExcept(sender, v.Data, o); err != nil && len(r.peers) > r.bridge.cfg.RoomSize {
		r.gap(gapFromPeers) // the shares no longer add up, so the room itself may have refused it
	}
	return nil
}

// keep records a Latest value or its removal, and reports whether to pass it on.
func (p *peer) keep(v wire.Value) (bool, *session.CloseError) {
	key, share, others := keyOf(v), p.relay.bridge.share, p.bytes
	old, known := p.values[key]
	if known {
		others -= len(old.Data) + messageCost
	}
	switch {
	case v.Options.Remove:
		delete(p.values, key)
		p.bytes = others
		return known, nil
	case !known && len(p.values) >= share.keys:
		return false, &session.CloseError{
			Code: session.CodeTooManyKeys, Reason: fmt.Sprintf("a peer may keep %d Latest keys in its room", share.keys),
		}
	case others+len(v.Data)+messageCost > share.bytes:
		return false, &session.CloseError{
			Code: session.CodeTooLarge, Reason: fmt.Sprintf("a peer may keep %d bytes of Latest values in its room", share.bytes),
		}
	case p.values == nil:
		p.values = make(map[valueKey]wire.Value)
	}
	// A copy, since the data may be a small part of what it keeps alive.
	v.Data = slices.Clone(v.Data)
	p.values[key], p.bytes = v, others+len(v.Data)+messageCost
	return true, nil
}
