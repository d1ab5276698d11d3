// Package link joins two network namespaces by a link that loses, delays and
// rations IP packets, so that TCP and QUIC meet the same network.
package link

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"
)

// queuePackets is far more than any workload has on its way.
const queuePackets = 1 << 14

// Shape describes each direction of a link. The zero value is a perfect one.
type Shape struct {
	Loss  float64
	Delay time.Duration
	// Rate is in bytes a second, and Queue is the longest wait for it.
	Rate  int
	Queue time.Duration
}

// Traffic counts what reached the client.
type Traffic struct {
	Packets, Bytes int
	// Repeated is the part of Bytes that TCP had delivered before. It is counted
	// only on a link with a Rate.
	Repeated int
}

// Link is a server's host and a client's, and the path between them.
type Link struct {
	Server, Client *Host
	shape          Shape

	mu       sync.Mutex
	lossy    bool
	from, to time.Time
	down     Traffic
	seen     tcpHistory
}

// New makes a link that loses nothing until Measure.
func New(shape Shape, seed uint64) (_ *Link, err error) {
	l := &Link{shape: shape, seen: tcpHistory{}}
	if l.Server, err = newHost(netip.MustParseAddr("192.0.2.1")); err != nil {
		return nil, err
	}
	if l.Client, err = newHost(netip.MustParseAddr("192.0.2.2")); err != nil {
		l.Server.close()
		return nil, err
	}
	go l.carry(l.Server, l.Client, rand.New(rand.NewPCG(seed, 0)))
	go l.carry(l.Client, l.Server, rand.New(rand.NewPCG(seed, 1)))
	return l, nil
}

// Measure turns the loss on, and sets the time in which Traffic is counted.
func (l *Link) Measure(from, to time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lossy, l.from, l.to = true, from, to
}

// Traffic returns the count so far.
func (l *Link) Traffic() Traffic {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.down
}

// Close removes both hosts.
func (l *Link) Close() {
	l.Server.close()
	l.Client.close()
}

type packet struct {
	data    []byte
	arrives time.Time
}

func (l *Link) carry(from, to *Host, random *rand.Rand) {
	path := make(chan packet, queuePackets)
	defer close(path)
	go func() {
		for p := range path {
			time.Sleep(time.Until(p.arrives))
			if _, err := to.tun.Write(p.data); err == nil && to == l.Client {
				l.count(p)
			}
		}
	}()
	router := router{Shape: l.shape}
	buffer := make([]byte, 1<<16)
	for {
		n, err := from.tun.Read(buffer)
		if err != nil {
			return
		}
		if buffer[0]>>4 != 4 || l.loses(random) { // IPv6 is only the kernel looking for routers
			continue
		}
		if arrives, ok := router.admit(time.Now(), n); ok {
			path <- packet{bytes.Clone(buffer[:n]), arrives}
		}
	}
}

func (l *Link) loses(random *rand.Rand) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lossy && random.Float64() < l.shape.Loss
}

func (l *Link) count(p packet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	repeated := 0
	if l.shape.Rate > 0 {
		repeated = l.seen.add(p.data)
	}
	if !p.arrives.Before(l.from) && p.arrives.Before(l.to) {
		l.down = Traffic{l.down.Packets + 1, l.down.Bytes + len(p.data), l.down.Repeated + repeated}
	}
}

// router is a drop-tail queue in front of a wire.
type router struct {
	Shape
	freeAt time.Time
}

// admit returns when a packet arrives, or false if the queue is full.
func (r *router) admit(now time.Time, size int) (time.Time, bool) {
	if r.Rate == 0 {
		return now.Add(r.Delay), true
	}
	wait := max(r.freeAt.Sub(now), 0)
	if wait > r.Queue {
		return time.Time{}, false
	}
	r.freeAt = now.Add(wait + time.Duration(size)*time.Second/time.Duration(r.Rate))
	return r.freeAt.Add(r.Delay), true
}
