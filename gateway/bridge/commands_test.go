package bridge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/bridge"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

func TestSendToASessionARoomAndEveryone(t *testing.T) {
	broker, g, here := withGame(t, bridge.Config{})
	there := serve(t, bridge.Config{NATS: broker.ClientURL(), Backend: everything})
	a, b, outsider := here.join("é *"), there.join("é *"), there.join("é x")
	toA, _, _ := g.to(a, "send"), g.to(b, ""), g.to(outsider, "")
	var want []string
	for i := range 100 { // order holds across subjects
		want = append(want, fmt.Sprint(i))
		g.tell([]string{toA, "room.%C3%A9%20%2A.send", "gateway." + here.ID() + ".send"}[i%3], want[i], "Except", b.address)
	}
	g.tell("room.%C3%A9%20%2A.send", "room", "Except", a.address)
	g.tell("all.send", "all")
	for _, p := range []*player{a, b, outsider} {
		p.hears("all")
	}
	equal(t, a.texts(), append(want, "all")...)
	equal(t, b.texts(), "room", "all")
	equal(t, outsider.texts(), "all")

	reply := g.do(toA, "options", "delivery", "latest", "Priority", "immediate", "Channel", "5", "Key", "7", "From", "42", "Receipt", "true")
	equal(t, []string{reply.Header.Get("Outcome")}, "acknowledged")
	if m := a.hears("options"); m.Delivery != session.Latest || m.Priority != session.Immediate || m.Channel != 5 || m.Key != 7 || m.From != 42 {
		t.Errorf("got %+v", m)
	}
	g.tell(toA, "", "Delivery", "latest", "Channel", "5", "Key", "7", "From", "42", "Remove", "true")
	a.holds()
	reply = g.do(toA, "stale", "Delivery", "unreliable", "Priority", "none", "TTL", "1", "Receipt", "true")
	equal(t, []string{reply.Header.Get("Outcome")}, "expired")
}

func TestJoinLeaveAndKick(t *testing.T) {
	_, g, n := withGame(t, bridge.Config{Backend: func(session.Delivery, int) bool { return false }, RoomSize: 2})
	mover, waiting, playing := n.join("lobby"), n.join("lobby"), n.join("match")
	waiting.say("in the lobby", latest(0))
	playing.say("in the match", latest(0))
	mover.holds("in the lobby")

	g.do(g.to(waiting, "join"), "match")
	g.do("room.match.send", "news")
	waiting.hears("news")
	g.do(g.to(waiting, "leave"), "match")
	g.do("room.match.send", "no news")

	g.do(g.to(mover, "join"), "match", "Relay", "true")
	mover.holds("in the match")
	mover.sees(session.EventLeave, waiting)
	equal(t, []string{waiting.sees(session.EventLeave, mover).Reason}, "left")
	mover.say("hello", session.Options{})
	playing.hears("hello")
	equal(t, playing.history.where(func(s string) bool { return s == "join" }), "join")
	equal(t, []string{g.ask(g.to(waiting, "join"), "match", "Relay", "true").Header.Get("Error")}, "full")

	g.tell(g.to(waiting, "send"), "last words", "Priority", "low")
	g.tell(g.to(waiting, "kick"), "cheating")
	equal(t, []string{waiting.closedWith(session.CodeKicked)}, "cheating")
	waiting.hears("last words")
	equal(t, waiting.texts(), "news", "last words")
	g.tell("room.match.kick", "game over", "Code", "1001")
	mover.closedWith(1001)
	playing.closedWith(1001)
}

func TestListComesInPages(t *testing.T) {
	_, g, n := withGame(t, bridge.Config{})
	var want, got []string
	for range 12 {
		s, err := client.Connect(t.Context(), n.url, client.Config{
			Transport: session.WebSocket, Params: map[string]string{"room": "r", "padding": strings.Repeat("x", 12<<10)},
		})
		must(t, err)
		want = append(want, n.ID()+"."+s.ID())
	}
	g.to(n.join("other"), "")
	until(t, "all to open", func() bool { return len(g.events.all()) == 13 })
	pages := 0
	for after := ""; pages == 0 || after != ""; pages++ {
		reply := g.do("room.r.list", "", "After", after)
		for _, d := range decode[[]description](t, reply) {
			got = append(got, d.Session)
		}
		after = reply.Header.Get("After")
	}
	slices.Sort(want)
	equal(t, got, want...)
	equal(t, []int{pages}, 3)
}

func TestBadCommandsNameTheirCause(t *testing.T) {
	_, g, n := withGame(t, bridge.Config{})
	p := n.joinWith("r", client.Config{Tuning: session.Tuning{MaxMessage: 8}})
	for i := range 31 {
		g.do(g.to(p, "join"), fmt.Sprint(i))
	}
	for _, c := range []struct {
		subject, body string
		header        []string
		code, text    string
	}{
		{g.to(p, "send"), "", []string{"Channel", "32"}, "bad-command", "Channel"},
		{g.to(p, "send"), "", []string{"Delivery", "fast"}, "bad-command", "ordered, reliable"},
		{g.to(p, "send"), "", []string{"Remove", "true"}, "bad-command", "latest"},
		{g.to(p, "send"), "more than eight", nil, "too-large", "accepts 8"},
		{g.to(p, "kick"), "", []string{"Code", "7"}, "bad-command", "1000"},
		{g.to(p, "shout"), "", nil, "bad-command", "send, join"},
		{g.to(p, "join"), "", nil, "bad-command", "empty"},
		{g.to(p, "join"), "one too many", nil, "full", "32 rooms"},
		{"all.send", "", []string{"Receipt", "true"}, "bad-command", "one session"},
		{"session." + n.ID() + ".nobody.send", "", nil, "no-session", "no such session"},
	} {
		if reply := g.ask(c.subject, c.body, c.header...); reply.Header.Get("Error") != c.code || !strings.Contains(string(reply.Data), c.text) {
			t.Errorf("%+v gave %v %s", c, reply.Header, reply.Data)
		}
	}
	p.toldOfGap("refused")
	g.tell("all.send", "", "Priority", "soon")
	equal(t, []string{g.event("error", nil).Header.Get("Subject")}, "piggyback.v1.all.send")
	g.do("all.send", "fine")
	p.hears("fine")
}

func TestASlowSessionStallsNobody(t *testing.T) {
	_, g, n := withGame(t, bridge.Config{Gateway: gateway.Config{Tuning: session.Tuning{MaxBacklog: 256 << 10, CloseTimeout: quick}}})
	reading := make(chan struct{})
	defer close(reading)
	slow := n.joinWith("r", client.Config{
		Tuning:    session.Tuning{MaxMessage: 32 << 10, Window: 1},
		OnMessage: func(*client.Session, session.Message) { <-reading },
	})
	other := n.join("r")
	g.event("open", other)
	for i := range 24 {
		g.tell("room.r.send", strings.Repeat("x", 32<<10))
		g.do(g.to(other, "send"), fmt.Sprint(i), "Receipt", "true")
	}
	equal(t, []string{g.event("close", slow).Header.Get("Code")}, "too-slow")
	other.hears("23")
	equal(t, []int{len(other.texts())}, 48)
}
