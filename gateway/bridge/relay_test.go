package bridge_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/bridge"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

// onOneAndTwo runs a test on one gateway without NATS, and on two that share rooms.
func onOneAndTwo(t *testing.T, cfg bridge.Config, test func(t *testing.T, here, there *node)) {
	t.Run("one gateway", func(t *testing.T) {
		n := serve(t, cfg)
		test(t, n, n)
	})
	t.Run("two gateways", func(t *testing.T) {
		cfg.NATS = startNATS(t).ClientURL()
		test(t, serve(t, cfg), serve(t, cfg))
	})
}

func TestRelayKeepsOptionsAndNamesTheSender(t *testing.T) {
	onOneAndTwo(t, bridge.Config{}, func(t *testing.T, here, there *node) {
		a, b := here.join("r"), there.joinWith("r", client.Config{Transport: session.WebTransport})
		meet(a, b)
		for _, o := range []session.Options{
			{Delivery: session.Ordered, Channel: 31, Priority: session.Medium},
			{Delivery: session.Reliable, Priority: session.Immediate},
			{Delivery: session.ReliableSequenced, Channel: 2},
			{Delivery: session.Unreliable},
			{Delivery: session.Sequenced, Channel: 3},
			{Delivery: session.Latest, Channel: 4, Key: 1<<32 - 1},
		} {
			a.say(o.Delivery.String(), o)
			m := b.hears(o.Delivery.String())
			if m.From != a.number() || m.Delivery != o.Delivery || m.Channel != o.Channel || m.Key != o.Key || m.Priority != o.Priority {
				t.Errorf("sent with %+v by %d, and got %+v", o, a.number(), m)
			}
		}
		b.say("done", session.Options{})
		a.hears("done")
		equal(t, a.texts(), "done")
		equal(t, append(a.gaps(), b.gaps()...))
	})
}

func TestLatestKeysArePerSenderKeptAndRemoved(t *testing.T) {
	onOneAndTwo(t, bridge.Config{}, func(t *testing.T, here, there *node) {
		a, b := here.join("r"), here.join("r")
		a.say("a1", latest(1))
		a.say("a2", latest(2))
		b.say("b1", latest(1))
		b.holds("a1", "a2")
		a.holds("b1")
		late := there.join("r")
		late.holds("a1", "a2", "b1")
		a.say("", session.Options{Delivery: session.Latest, Key: 2, Remove: true})
		late.holds("a1", "b1")

		a.leave()
		if ev := late.sees(session.EventLeave, a); ev.Reason != "normal" || ev.Room != "r" {
			t.Errorf("the leave event is %+v", ev)
		}
		late.holds("b1")
		b.holds()
		there.join("r").holds("b1")
	})
}

func TestEventsFrameAPeersMessages(t *testing.T) {
	simulated(t, func(t *testing.T, n *node) {
		a := n.join("r")
		b, err := n.try("r", client.Config{})
		must(t, err)
		time.Sleep(time.Millisecond)
		b.say("first", session.Options{Priority: session.Immediate})
		time.Sleep(time.Second)
		b.say("last", session.Options{Priority: session.Low, Channel: 1})
		b.leave()
		a.sees(session.EventLeave, b)
		equal(t, a.history.all(), "self", "join", "first", "last", "leave")
	})
}

func TestTheSenderChoosesTheOnwardPriority(t *testing.T) {
	simulated(t, func(t *testing.T, n *node) {
		a, b := n.join("r"), n.join("r")
		time.Sleep(time.Second)
		a.say("low", session.Options{Priority: session.Low})
		time.Sleep(900 * time.Millisecond)
		equal(t, b.texts())
		time.Sleep(300 * time.Millisecond)
		equal(t, b.texts(), "low")
	})
}

func TestSendersDoNotDropEachOthersSequencedMessages(t *testing.T) {
	simulated(t, func(t *testing.T, n *node) {
		slow, fast, listener := n.join("r"), n.join("r"), n.join("r")
		var want []string
		for channel, delivery := range []session.Delivery{session.Sequenced, session.ReliableSequenced} {
			for _, priority := range []session.Priority{session.High, session.Immediate} {
				time.Sleep(3 * time.Second)
				slow.say("low", session.Options{Delivery: delivery, Channel: channel, Priority: session.Low})
				time.Sleep(100 * time.Millisecond)
				fast.say("urgent", session.Options{Delivery: delivery, Channel: channel, Priority: priority})
				time.Sleep(200 * time.Millisecond)
				want = append(want, "low", "urgent")
				equal(t, slices.Sorted(slices.Values(listener.texts())), slices.Sorted(slices.Values(want))...)
			}
		}
	})
}

func TestRoomNamesStayNames(t *testing.T) {
	names := []string{"a", "a.b", "a.*", "*", ">", "a.>", "a b", "a%20b", "a%2Eb", "A", "żółć", "部屋", "a\r\nPUB x 0", "a.send"}
	onOneAndTwo(t, bridge.Config{}, func(t *testing.T, here, there *node) {
		var senders, listeners []*player
		for _, name := range names {
			senders, listeners = append(senders, here.join(name)), append(listeners, there.join(name))
		}
		for _, round := range []string{"", " again"} {
			for i, name := range names {
				meet(senders[i], listeners[i])
				senders[i].say(name+round, session.Options{})
				listeners[i].hears(name + round)
			}
		}
		for i, name := range names {
			equal(t, listeners[i].texts(), name, name+" again")
			if events := listeners[i].events.all(); len(events) != 2 || events[1].Room != name {
				t.Errorf("%q got the events %+v", name, events)
			}
		}
	})
}

func TestAdmission(t *testing.T) {
	n := serve(t, bridge.Config{RoomSize: 2})
	_, err := n.try(strings.Repeat("x", 129), client.Config{})
	if why := wantCode(t, err, session.CodeUnauthorized); !strings.Contains(why, "128") {
		t.Error(why)
	}
	a, b := n.join(""), n.join("lobby")
	meet(a, b)
	_, err = n.try("lobby", client.Config{})
	wantCode(t, err, session.CodeFull)
	a.leave()
	b.sees(session.EventLeave, a)
	n.join("lobby").leave()
	b.leave()
	until(t, "empty tables", func() bool { return n.Tables() == 0 })
}

func TestAPeerBeyondItsShareIsClosedAlone(t *testing.T) {
	onOneAndTwo(t, bridge.Config{}, func(t *testing.T, here, there *node) {
		hoarder, large, other := here.join("r"), here.join("r"), there.join("r")
		meet(hoarder, large, other)
		for key := range uint32(257) {
			must(t, hoarder.Send([]byte("x"), latest(key)))
		}
		hoarder.closedWith(session.CodeTooManyKeys)
		large.say(strings.Repeat("x", 16<<10), latest(0))
		large.closedWith(session.CodeTooLarge)
		if ev := other.sees(session.EventLeave, hoarder); ev.Reason != "too-many-keys" {
			t.Errorf("the leave event is %+v", ev)
		}
		other.holds()
		must(t, other.Context().Err())
	})
}

func TestALowKeyLimitBoundsEachPeerAndNotTheRoom(t *testing.T) {
	onOneAndTwo(t, bridge.Config{Gateway: gateway.Config{Tuning: session.Tuning{MaxKeys: 1}}}, func(_ *testing.T, here, there *node) {
		a, b := here.join("r"), there.join("r")
		a.say("a", latest(0))
		b.say("b", latest(0))
		a.holds("b")
		here.join("r").holds("a", "b")
	})
}

func TestTheLargestRelayRateMeansNoLimit(t *testing.T) {
	n := serve(t, bridge.Config{RelayRate: math.MaxInt})
	a, b := n.join("r"), n.join("r")
	a.say("hello", session.Options{})
	b.hears("hello")
}

func TestAMemberWithLowerLimitsIsToldWhatItMissed(t *testing.T) {
	n := serve(t, bridge.Config{})
	picky := n.joinWith("r", client.Config{Tuning: session.Tuning{MaxMessage: 4}})
	sender, other := n.join("r"), n.join("r")
	sender.say("too long", session.Options{})
	other.hears("too long")
	picky.toldOfGap("refused")
	equal(t, other.gaps())
}

// A member that reads nothing for as long as a session may be suspended survives a
// peer that sends as fast as the gateway lets it, and then gets everything.
func TestAFloodDoesNotCloseTheOthers(t *testing.T) {
	simulated(t, func(t *testing.T, n *node) {
		reading := make(chan struct{})
		victim := n.joinWith("r", client.Config{
			Tuning:    session.Tuning{MaxMessage: 64 << 10, Window: 1},
			OnMessage: func(*client.Session, session.Message) { <-reading },
		})
		flooder := n.join("r")
		var want, got []string
		time.AfterFunc(30*time.Second, func() { close(reading) })
		for i := range 120 { // 7.5 MiB
			must(t, flooder.WaitForRoom(t.Context(), 64<<10))
			must(t, flooder.Send(fmt.Appendf(nil, "%-65536d", i), session.Options{}))
			want = append(want, fmt.Sprint(i))
			time.Sleep(40 * time.Millisecond)
		}
		time.Sleep(3 * time.Minute)
		must(t, context.Cause(victim.Context()))
		for _, text := range victim.texts() {
			got = append(got, strings.TrimSpace(text))
		}
		equal(t, got, want...)
	})
}

func TestDrainKeepsSessionsAndRefusesNewOnes(t *testing.T) {
	n := serve(t, bridge.Config{})
	a, b := n.join("r"), n.join("r")
	drained := make(chan struct{})
	go func() { n.Drain(context.Background()); close(drained) }()
	until(t, "draining", func() bool { return n.Ready() != nil })
	if _, err := n.try("r", client.Config{Timeout: 500 * time.Millisecond}); err == nil {
		t.Error("a new client got in")
	}
	a.say("still here", session.Options{})
	b.hears("still here")
	a.leave()
	b.leave()
	<-drained
}

func TestBadConfig(t *testing.T) {
	small := startNATSWith(t, server.Options{MaxPayload: 256 << 10}).ClientURL()
	for want, cfg := range map[string]bridge.Config{
		"must be nil":    {Gateway: gateway.Config{OnConnect: func(*gateway.Session) {}}},
		"Config.NATS":    {Backend: everything},
		"BackendAuth":    {BackendAuth: true},
		"prefix":         {Prefix: "a.>"},
		"room size":      {RoomSize: 5000},
		"heartbeat":      {Heartbeat: time.Millisecond},
		"max_payload":    {NATS: small, Gateway: gateway.Config{Tuning: session.Tuning{MaxMessage: 1 << 20}}},
		"nats://host":    {NATS: "nats://user:hunter2@host:port"},
		"cannot connect": {NATS: "nats://user:hunter2@" + strings.TrimPrefix(startNATSWith(t, server.Options{Username: "user", Password: "other"}).ClientURL(), "nats://")},
	} {
		if _, err := bridge.New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
