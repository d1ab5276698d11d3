package bridge_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/piggyback/piggyback/gateway/bridge"
	"github.com/piggyback/piggyback/gateway/bridge/internal/wire"
	"github.com/piggyback/piggyback/session"
)

// lossyPair is two gateways, each on a NATS server of its own, with a link between
// those that drops what the test says, as a broken route would.
func lossyPair(t *testing.T, drop func(wire.Frame) bool) (here, there *node) {
	one, two := startNATS(t), startNATS(t)
	conns := []*nats.Conn{one.connect(), two.connect()}
	for i, conn := range conns {
		_, err := conn.Subscribe("piggyback.v1.relay.*", func(msg *nats.Msg) {
			if f, err := wire.ParseFrame(msg.Data); err != nil || !drop(f) {
				_ = conns[1-i].Publish(msg.Subject, msg.Data)
			}
		})
		must(t, err)
		must(t, conn.Flush())
	}
	return serve(t, bridge.Config{NATS: one.ClientURL(), Heartbeat: quick}), serve(t, bridge.Config{NATS: two.ClientURL(), Heartbeat: quick})
}

func marked(f wire.Frame) bool {
	return f.Kind == wire.KindMessage && (f.Values[0].Options.Remove || strings.HasPrefix(string(f.Values[0].Data), "lost"))
}

func TestALostReliableMessageIsReportedToBothEnds(t *testing.T) {
	t.Parallel()
	here, there := lossyPair(t, marked)
	a, b := here.join("r"), there.join("r")
	meet(a, b)
	a.say("lost, and the last", session.Options{})
	b.toldOfGap("from-peers")
	a.toldOfGap("to-peers")
	a.say("next", session.Options{})
	b.hears("next")
	equal(t, b.texts(), "next")
	if stats := there.Stats(); stats.Gaps["from-peers"] != 1 || stats.Rooms != 1 {
		t.Errorf("the statistics are %+v", stats)
	}
}

func TestLostStateIsRepairedWithoutAGap(t *testing.T) {
	t.Parallel()
	here, there := lossyPair(t, func(f wire.Frame) bool { return marked(f) || f.Kind == wire.KindLeave })
	a, leaver, b := here.join("r"), here.join("r"), there.join("r")
	meet(a, leaver, b)
	a.say("kept", latest(1))
	a.say("removed", latest(2))
	leaver.say("leaver's", latest(1))
	b.holds("kept", "leaver's", "removed")

	a.say("lost datagram", session.Options{Delivery: session.Unreliable})
	a.say("lost value", latest(3))
	a.say("", session.Options{Delivery: session.Latest, Key: 2, Remove: true})
	leaver.leave()
	b.holds("kept", "lost value")
	b.sees(session.EventLeave, leaver)
	equal(t, b.gaps())
	if n := len(b.messages.where(func(m session.Message) bool { return string(m.Data) == "kept" })); n != 1 {
		t.Errorf("a value that had not changed came %d times", n)
	}
}

func TestASilentGatewaysPeersLeaveAndComeBack(t *testing.T) {
	t.Parallel()
	var cut atomic.Bool
	here, there := lossyPair(t, func(wire.Frame) bool { return cut.Load() })
	a, b := here.join("r"), there.join("r")
	meet(a, b)
	a.say("a", latest(1))
	b.holds("a")

	cut.Store(true)
	if ev := b.sees(session.EventLeave, a); ev.Reason != "gateway-lost" {
		t.Errorf("the leave event is %+v", ev)
	}
	a.sees(session.EventLeave, b)
	b.toldOfGap("from-peers")
	b.holds()
	a.say("changed", latest(1))

	cut.Store(false)
	b.holds("changed")
	equal(t, b.history.where(func(s string) bool { return s == "join" || s == "leave" }), "join", "leave", "join")
}

func TestRoomsOutliveARestartOfNATS(t *testing.T) {
	t.Parallel()
	broker := startNATS(t)
	cfg := bridge.Config{NATS: broker.ClientURL(), Heartbeat: quick}
	here, there := serve(t, cfg), serve(t, cfg)
	a, neighbour, b := here.join("r"), here.join("r"), there.join("r")
	meet(a, neighbour, b)

	broker.stop()
	until(t, "the outage to show", func() bool { return here.Ready() != nil })
	a.say("during", session.Options{})
	a.say("value", latest(1))
	neighbour.hears("during")
	newcomer := there.join("r")

	broker.start()
	b.toldOfGap("from-peers")
	a.toldOfGap("to-peers")
	b.holds("value")
	newcomer.holds("value")
	a.say("after", session.Options{})
	b.hears("after")
	if slices.Contains(b.texts(), "during") || here.Ready() != nil {
		t.Errorf("got %v, and readiness is %v", b.texts(), here.Ready())
	}
}

// stallable is a connection whose writes wait while the test holds the lock.
type stallable struct {
	net.Conn
	stall *sync.Mutex
}

func (s stallable) Dial(network, addr string) (_ net.Conn, err error) {
	s.Conn, err = net.Dial(network, addr)
	return s, err
}

func (s stallable) Write(p []byte) (int, error) {
	s.stall.Lock()
	defer s.stall.Unlock()
	return s.Conn.Write(p)
}

func TestAStalledNATSStallsNoLocalPeer(t *testing.T) {
	var stall sync.Mutex
	url := startNATS(t).ClientURL()
	here := serve(t, bridge.Config{NATS: url, NATSOptions: []nats.Option{nats.SetCustomDialer(stallable{stall: &stall})}})
	a, far := here.join("r"), serve(t, bridge.Config{NATS: url}).join("r")
	meet(a, far)

	stall.Lock()
	resume := sync.OnceFunc(stall.Unlock)
	defer resume()
	a.say(strings.Repeat("x", 100<<10), session.Options{}) // more than the client buffers
	here.join("another room").leave()
	neighbour := here.join("r")
	a.say("last", session.Options{})
	neighbour.hears("last")
	equal(t, far.texts())
	resume()
	far.hears("last")
}

func TestAGatewayReceivesOnlyItsOwnRooms(t *testing.T) {
	broker := startNATS(t)
	cfg := bridge.Config{NATS: broker.ClientURL()}
	here, there := serve(t, cfg), serve(t, cfg)
	subjects := func() []string {
		conns, err := broker.Connz(&server.ConnzOptions{Subscriptions: true})
		must(t, err)
		return conns.Conns[slices.IndexFunc(conns.Conns, func(c *server.ConnInfo) bool { return c.Name == "piggyback "+there.ID() })].Subs
	}
	here.join("private")
	a, b := here.join("shared"), there.join("shared")
	meet(a, b)
	equal(t, subjects(), "piggyback.v1.relay.shared")
	b.leave()
	until(t, "the subscription to go", func() bool { return len(subjects()) == 0 })
}

func TestPeerNumbersThatCollideAreKeptApart(t *testing.T) {
	cfg := bridge.Config{NATS: startNATS(t).ClientURL()}
	var players []*player
	for i := range 3 {
		n := serve(t, cfg)
		var last atomic.Uint32
		n.NumberPeers(func() uint32 { return last.Add(1) })
		players = append(players, n.join("r"))
		players[i].say(fmt.Sprint(i), latest(0))
	}
	players[0].holds("1", "2")
	players[1].holds("0", "2")
	players[2].holds("0", "1")
	for _, p := range players {
		if m := p.messages.all(); m[0].From == p.number() || m[1].From == p.number() {
			t.Errorf("peer %d got %+v", p.number(), m)
		}
	}
	players[1].leave()
	players[0].holds("2")
}

func TestOrderHoldsAcrossACluster(t *testing.T) {
	t.Parallel()
	cluster := server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: server.RANDOM_PORT}
	one := startNATSWith(t, server.Options{Cluster: cluster})
	two := startNATSWith(t, server.Options{Cluster: cluster, Routes: []*url.URL{{Scheme: "nats", Host: one.ClusterAddr().String()}}})
	a := serve(t, bridge.Config{NATS: one.ClientURL(), Heartbeat: quick}).join("r")
	b := serve(t, bridge.Config{NATS: two.ClientURL(), Heartbeat: quick}).join("r")
	meet(a, b)
	var want []string
	for i := range 2000 {
		want = append(want, fmt.Sprint(i))
		must(t, a.Send([]byte(want[i]), session.Options{}))
	}
	b.hears("1999")
	equal(t, b.texts(), want...)
}

func TestPrefixesKeepGamesApartAndStrayBytesAreIgnored(t *testing.T) {
	broker := startNATS(t)
	other := serve(t, bridge.Config{NATS: broker.ClientURL(), Prefix: "other.game"}).join("r")
	n := serve(t, bridge.Config{NATS: broker.ClientURL()})
	a := n.join("r")
	must(t, broker.connect().Publish("piggyback.v1.relay.r", []byte("no frame")))
	until(t, "the warning", func() bool { return strings.Contains(n.log.String(), "does not parse") })
	meet(a, serve(t, bridge.Config{NATS: broker.ClientURL()}).join("r"))
	equal(t, other.history.all(), "self")
}

func TestTheLogSaysOnceWhyNATSStaysOutOfReach(t *testing.T) {
	broker := startNATS(t)
	n := serve(t, bridge.Config{NATS: broker.ClientURL(), Heartbeat: quick})
	broker.stop()
	var handshakes atomic.Int32
	broker.opts.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		handshakes.Add(1)
		return nil, errors.New("no certificate")
	}}
	broker.start()
	until(t, "three attempts", func() bool { return handshakes.Load() >= 3 && strings.Contains(n.log.String(), "tls") })
	if text := n.log.String(); strings.Count(text, "tls error") != 1 {
		t.Error(text)
	}
}
