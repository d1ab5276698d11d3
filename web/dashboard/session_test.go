package dashboard

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

var named = Config{ChannelName: func(d session.Delivery, channel int) string {
	if d == session.Ordered && channel == 2 {
		return "chat"
	}
	return ""
}}

func TestAWaitAndItsRideAreExplained(t *testing.T) {
	for _, transport := range []session.Transport{session.WebTransport, session.WebSocket} {
		inWorld(t, named, func(w *world) {
			s := w.joinWith(client.Config{Token: "Ada", Transport: transport})
			w.contains(w.verdict(s), "Nothing is late")

			must(t, s.Send([]byte("a secret"), session.Options{Priority: session.None, Channel: 2}))
			pass(2 * time.Second)
			w.contains(w.verdict(s), "None messages wait for a ride", "for 2.0 s")
			w.contains(w.get("/dashboard"), `data-column="none">8 B<`, `data-column="oldest">2.0 s<`, transportName(transport))

			w.send(s, 12, session.Options{Priority: session.Immediate, Delivery: session.Latest, Key: 7})
			pass(time.Second)
			w.contains(w.verdict(s), "One on chat was 2.0 s old when it rode with latest 0 (Immediate).", "flush=1")
			w.equal(w.causes(pageOf(s)), "immediate")
			w.equal(w.causes("/dashboard"), "immediate")

			trace := w.trace(pageOf(s) + "/trace.json")
			f := trace.Flushes[0]
			want := []exportedMessage{{"none", "ordered", "chat", 2, 8, 0, 2000}, {"immediate", "latest", "", 0, 12, 7, 0}}
			if !slices.Equal(f.Messages, want) || f.DatagramBytes != 12 || f.StreamBytes != 8 || trace.Channels[0].Piggybacked != 1 ||
				trace.Version != 1 || trace.Session.Identity != "Ada" || trace.Session.Transport != string(transport) {
				t.Fatalf("%+v", trace)
			}
			if strings.Contains(w.get(pageOf(s)+"/trace.json")+w.get(w.follow(pageOf(s)+"?flush=1")), "secret") {
				t.Fatal("a payload is shown")
			}
		})
	}
}

func TestARaisedMessageIsNotBlamedOnTheTick(t *testing.T) {
	inWorld(t, named, func(w *world) {
		s := w.join("Ada")
		w.send(s, 1, session.Options{Priority: session.None, Channel: 2})
		pass(3 * time.Second)
		w.send(s, 1, session.Options{Channel: 2})
		pass(time.Second)
		w.contains(w.verdict(s), "None messages wait for a ride", "when it was raised from None to High by a later one")
		w.contains(w.get(w.follow(pageOf(s)+"?flush=1")), "was None")
	})
}

func TestEveryCauseIsShown(t *testing.T) {
	inWorld(t, Config{}, func(w *world) {
		s, none := w.join("Ada"), session.Options{Priority: session.None}
		for _, act := range []func(){
			func() { w.send(s, 1, session.Options{Priority: session.Immediate}) },
			func() { w.send(s, 1, session.Options{}) },
			func() {
				w.send(s, 1, session.Options{Priority: session.Low})
				pass(300 * time.Millisecond)
				w.contains(w.get(pageOf(s)), `data-stat="leaves">leaves in 700 ms<`)
			},
			func() { w.send(s, 1, none); s.Raise() },
			func() { w.send(s, 64<<10, none) },
			func() { w.send(s, 1, none); s.Flush() },
			func() { must(t, s.Notify(session.Event{Type: session.EventGap})) },
			func() { w.send(s, 1, none); s.Close(session.CodeNormal, "") },
		} {
			act()
			pass(2 * time.Second)
		}
		w.equal(w.causes(pageOf(s)), "close", "tick", "manual", "full", "viewer-moved", "hold", "tick", "immediate")
		w.equal(w.causes(pageOf(s)+"?show=late"), "hold")
		w.equal(w.causes(pageOf(s)+"?show=riders"), "viewer-moved")
		w.equal(found(`data-stat="flushes-.*?">(\d+)<`, w.get("/dashboard")), "1", "2", "1", "1", "1", "1", "0", "1")
	})
}

func TestReplacedAndExpiredMessagesAreCounted(t *testing.T) {
	inWorld(t, Config{}, func(w *world) {
		s := w.join("Ada")
		for range 4 {
			w.send(s, 3, session.Options{Priority: session.None, Delivery: session.Latest})
		}
		w.send(s, 5, session.Options{Priority: session.None, Delivery: session.Unreliable, TTL: time.Millisecond})
		pass(time.Second)
		s.Flush()
		pass(time.Second)
		page := w.get(pageOf(s))
		w.contains(page, `data-stat="replaced">3<`, `data-stat="expired">1<`, `data-column="replaced">3<`, `data-column="expired">1<`)
		w.equal(found(`data-fate="(.*?)"`, page), "expired", "replaced")
	})
}

func TestTheVerdictNamesWhatIsWrongWithTheLink(t *testing.T) {
	steady := func(w *world, s *gateway.Session, size int, o session.Options) {
		for i := range uint32(60) {
			if o.Delivery == session.Latest {
				o.Key = i
			}
			w.send(s, size, o)
			pass(50 * time.Millisecond)
		}
	}
	for want, c := range map[string]struct {
		link session.Link
		size int
	}{
		"The link is the limit": {session.Link{Rate: 4000}, 1000},
		"The link loses":        {session.Link{Loss: 0.4}, 10},
		"The round trip takes":  {session.Link{Delay: 200 * time.Millisecond}, 10},
	} {
		inWorld(t, Config{}, func(w *world) {
			s := w.join("Ada")
			must(t, s.Simulate(c.link))
			steady(w, s, c.size, session.Options{Delivery: session.Latest})
			w.contains(w.verdict(s), want)
			w.equal(w.names("?show=trouble"), "Ada")
		})
	}
	inWorld(t, Config{}, func(w *world) {
		release := make(chan struct{})
		defer close(release)
		s := w.joinWith(client.Config{
			Transport: session.WebSocket, Tuning: session.Tuning{MaxMessage: 8000, Window: 1},
			OnMessage: func(*client.Session, session.Message) { <-release },
		})
		steady(w, s, 8000, session.Options{})
		w.contains(w.verdict(s), "The client is not reading")
	})
}

func TestASuspensionIsOnRecord(t *testing.T) {
	inWorld(t, Config{Simulator: true}, func(w *world) {
		s := w.join("Ada")
		w.want(w.request(http.MethodPost, pageOf(s)+"/cut", ""), http.StatusSeeOther)
		pass(time.Millisecond)
		w.send(s, 1, session.Options{Priority: session.Immediate})
		w.contains(w.verdict(s), "The connection is gone")
		pass(5 * time.Second)
		w.equal(found(`data-event="(.*?)"`, w.get(pageOf(s)))[:1], "resumed")
		w.contains(w.get(pageOf(s)), `data-event="suspended"`, `<path class="suspended" d="M`)
		w.contains(w.get(w.follow(pageOf(s)+"?flush=1")), "waited for a resume")
	})
}

func TestAPauseOutlastsTheHistory(t *testing.T) {
	inWorld(t, Config{}, func(w *world) {
		s, now := w.join("Ada"), session.Options{Priority: session.Immediate}
		w.send(s, 111, now)
		pass(time.Second)
		w.send(s, 222, now)
		paused := w.follow(fmt.Sprint(pageOf(s), "?at=", w.now()-900))
		for range keptFlushes {
			w.send(s, 1, now)
		}
		page := w.get(paused)
		w.contains(page, "Flush 1<", `data-stream=""`)
		w.equal(found(`data-message>.*?"num">(.*?)<`, page), "111 B")
		if n := len(w.trace(found(`href="([^"]*trace.json[^"]*)"`, page)[0]).Flushes); n != 2 {
			t.Fatalf("the pause exports %d flushes", n)
		}

		w.contains(w.get(w.follow(pageOf(s)+"?flush=1")), "not in the history")
		w.contains(w.get(w.follow(pageOf(s)+"?flush=590")), "41–80 of 640")
		for range keptPaused {
			w.follow(pageOf(s) + "?pause")
		}
		w.want(w.request(http.MethodGet, paused, ""), http.StatusGone, "This pause is over")
	})
}
