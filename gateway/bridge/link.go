package bridge

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// maxQueued bounds the bytes that wait for NATS, with queueCost for each message.
	maxQueued = 64 << 20
	queueCost = 512
	// maxCauses bounds the different errors that are logged for one outage.
	maxCauses = 16
	// linkTimeout is how long NATS may take to accept a write, or to answer two pings.
	linkTimeout = 5 * time.Second
)

// link is the NATS connection behind a queue, since the client's calls block while
// its socket does. What is queued happens in order.
type link struct {
	bridge    *Bridge
	conn      *nats.Conn
	prefix    string
	connected atomic.Bool
	dropped   atomic.Uint64
	wake      chan struct{}
	done      chan struct{}
	causes    map[string]bool // of this outage, as logged; for NATS's callbacks, which take turns

	mu     sync.Mutex
	queue  []step
	queued int
	closed bool
}

// step is a message to publish, or else a function to run.
type step struct {
	msg *nats.Msg
	run func()
}

func (b *Bridge) connect() (err error) {
	l := &link{
		bridge: b, prefix: b.cfg.Prefix + ".v1.",
		wake: make(chan struct{}, 1), done: make(chan struct{}), causes: make(map[string]bool),
	}
	l.connected.Store(true)
	b.link = l
	l.conn, err = nats.Connect(b.cfg.NATS, append(slices.Clone(b.cfg.NATSOptions),
		nats.Name("piggyback "+b.id), nats.NoEcho(), nats.NoCallbacksAfterClientClose(),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(min(b.cfg.Heartbeat, time.Second)/4),
		// What was kept through an outage would be stale, and reach only those who were back first.
		nats.ReconnectBufSize(-1),
		nats.FlusherTimeout(linkTimeout), nats.ReconnectOnFlusherError(),
		nats.PingInterval(linkTimeout/2), nats.MaxPingsOutstanding(2),
		nats.DisconnectErrHandler(l.onDisconnect), nats.ReconnectHandler(l.onReconnect), nats.ErrorHandler(l.onError),
		nats.ReconnectErrHandler(l.onReconnectFailed),
		nats.ClosedHandler(func(c *nats.Conn) { b.cancel(fmt.Errorf("NATS ended the connection: %w", c.LastError())) }),
	)...)
	if err != nil {
		b.link = nil
		if _, quotesURL := errors.AsType[*url.Error](err); quotesURL {
			return errors.New("the NATS URL is not of the form nats://host:port")
		}
		return fmt.Errorf("cannot connect to NATS at %s: %w", hosts(b.cfg.NATS), err)
	}
	go l.run()
	b.share, b.nextPeer = b.cfg.peerShare(int(l.conn.MaxPayload())), randomPeer
	return b.cfg.fit(int(l.conn.MaxPayload()))
}

// hosts returns a list of URLs without their passwords and tokens.
func hosts(urls string) string {
	list := strings.Split(urls, ",")
	for i, u := range list {
		list[i] = u[strings.LastIndex(u, "@")+1:]
	}
	return strings.Join(list, ",")
}

func (l *link) onDisconnect(_ *nats.Conn, err error) {
	l.connected.Store(false)
	l.bridge.log.Warn("lost the connection to NATS; trying again", "error", err)
	if k := l.bridge.backend; k != nil {
		k.disconnected()
	}
}

// onReconnectFailed logs each cause once, such as a certificate that has expired.
func (l *link) onReconnectFailed(_ *nats.Conn, err error) {
	if cause := err.Error(); !l.causes[cause] && len(l.causes) < maxCauses {
		l.causes[cause] = true
		l.bridge.warn("cannot connect to NATS again", "error", err)
	}
}

func (l *link) onReconnect(c *nats.Conn) {
	clear(l.causes)
	l.connected.Store(true)
	l.bridge.log.Info("connected to NATS again", "server", c.ConnectedAddr())
	if k := l.bridge.backend; k != nil {
		k.reconnected()
	}
}

func (l *link) onError(_ *nats.Conn, sub *nats.Subscription, err error) {
	l.bridge.warn("NATS reported an error", "error", err)
	// Frames from other gateways are numbered, so their loss shows by itself.
	if k := l.bridge.backend; k != nil && errors.Is(err, nats.ErrSlowConsumer) && !strings.HasPrefix(sub.Subject, l.prefix+relaySubject) {
		k.overflowed.Store(true)
	}
}

// publish queues msg, whose subject is whole. A full queue drops it, which the
// numbering then shows.
func (l *link) publish(msg *nats.Msg) {
	if !l.push(step{msg: msg}, len(msg.Data)+queueCost) {
		l.dropped.Add(1)
		l.bridge.warn("dropped a message: 64 MiB are waiting for NATS")
	}
}

// subscribe sends a subject's messages to inbox, in order with its other subjects.
func (l *link) subscribe(subject string, inbox chan *nats.Msg) (unsubscribe func()) {
	var sub *nats.Subscription
	l.push(step{run: func() {
		var err error
		if sub, err = l.conn.ChanSubscribe(l.prefix+subject, inbox); err != nil {
			l.bridge.cancel(fmt.Errorf("cannot subscribe to NATS: %w", err))
		}
	}}, 0)
	return func() {
		l.push(step{run: func() { _ = sub.Unsubscribe() }}, 0) // it fails only once the connection has closed
	}
}

func (l *link) push(s step, size int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if size > 0 && l.queued >= maxQueued {
		return false
	}
	if !l.closed {
		l.queue, l.queued = append(l.queue, s), l.queued+size
		l.signal()
	}
	return true
}

func (l *link) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) run() {
	defer close(l.done)
	var batch []step
	for closed, taken := false, 0; !closed; {
		<-l.wake
		l.mu.Lock()
		batch, l.queue, closed, taken = l.queue, batch[:0], l.closed, l.queued
		l.mu.Unlock()
		for _, s := range batch {
			if s.run != nil {
				s.run()
			} else if err := l.conn.PublishMsg(s.msg); err != nil {
				if l.dropped.Add(1); !errors.Is(err, nats.ErrReconnectBufExceeded) { // an outage is logged once
					l.bridge.warn("cannot publish to NATS", "error", err)
				}
			}
		}
		clear(batch)
		l.mu.Lock()
		l.queued -= taken
		l.mu.Unlock()
	}
}

// close sends what is queued, unless that takes too long.
func (l *link) close() {
	l.mu.Lock()
	l.closed = true
	l.signal()
	l.mu.Unlock()
	select {
	case <-l.done:
	case <-time.After(linkTimeout):
	}
	if l.conn.IsConnected() {
		_ = l.conn.FlushTimeout(time.Second) // others notice the silence if it fails
	}
	l.conn.Close()
	<-l.done
}
