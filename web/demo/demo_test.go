package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/internal/testnet"
	"github.com/piggyback/piggyback/session"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// rig is a demo on a simulated network and a virtual clock.
type rig struct {
	*Demo
	t    *testing.T
	host testnet.Host
}

func run(t *testing.T, bots int, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		d, err := New(Config{Bots: bots, Logger: slog.New(slog.DiscardHandler)})
		must(t, err)
		network := testnet.New(1)
		r := &rig{d, t, network.Host("10.0.1.1")}
		d.game.bots.base.Dial, d.game.bots.base.ListenPacket = r.host.Dial, r.host.ListenPacket
		tcp, udp := network.Listen()
		served := make(chan error)
		go func() { served <- d.Serve(t.Context(), tcp, udp) }()
		t.Cleanup(func() {
			must(t, <-served)
			pass(time.Minute) // for clients to give up
		})
		synctest.Wait()
		test(t, r)
	})
}

// guest is a client. A bot's mind keeps what it knows.
type guest struct {
	*client.Session
	t    *testing.T
	mind bot
	mu   sync.Mutex
	got  []session.Message
}

func (r *rig) try(path, name string) (*guest, error) {
	g := &guest{t: r.t, mind: bot{known: make(map[uint32]sighting)}}
	var err error
	g.Session, err = client.Connect(context.Background(), strings.TrimSuffix(testnet.URL, "/connect")+path, client.Config{
		Dial: r.host.Dial, ListenPacket: r.host.ListenPacket, Params: map[string]string{"name": name},
		OnMessage: func(s *client.Session, m session.Message) {
			g.mind.receive(s, m)
			g.mu.Lock()
			defer g.mu.Unlock()
			g.got = append(g.got, m)
		},
	})
	pass(200 * time.Millisecond)
	return g, err
}

func (r *rig) join(name string) *guest {
	r.t.Helper()
	g, err := r.try("/connect", name)
	must(r.t, err)
	return g
}

// arena removes the drones, which would stop shots, and puts the guests in a row.
func (r *rig) arena(guests ...*guest) {
	r.game.mu.Lock()
	for id, a := range r.game.actors {
		if a.Kind == "drone" {
			a.entity.Remove()
			delete(r.game.actors, id)
		}
	}
	for i, g := range guests {
		r.game.players[r.gateway.Session(g.ID())].at = interest.Point{X: 2000 + 100*float64(i), Y: 2000}
	}
	r.game.mu.Unlock()
	pass(200 * time.Millisecond)
}

func (g *guest) send(data string, o session.Options) {
	g.t.Helper()
	must(g.t, g.Send([]byte(data), o))
}

// take returns what has come on a route's channel since it was last asked.
func (g *guest) take(route session.Options) (taken []session.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.got = slices.DeleteFunc(g.got, func(m session.Message) bool {
		on := channelNames[channelOf(m.Options())] == channelNames[channelOf(route)]
		if on {
			taken = append(taken, m)
		}
		return on
	})
	return taken
}

func (g *guest) notices(kind string) (texts []string) {
	for _, m := range g.take(controlRoute) {
		var n notice
		if must(g.t, json.Unmarshal(m.Data, &n)); n.Type == kind {
			texts = append(texts, n.Text)
		}
	}
	return texts
}

func (g *guest) known() []sighting {
	g.mind.mu.Lock()
	defer g.mind.mu.Unlock()
	return slices.Collect(maps.Values(g.mind.known))
}

func (g *guest) sees(name string) (s sighting) {
	for _, other := range g.known() {
		if other.Name == name {
			return other
		}
	}
	return s
}

const moveRight, stand, fireRight = "\x00\x7f\x00", "\x00\x00\x00", "\x01\x7f\x00"

func TestPlayersSeeEachOtherMoveChatAndLeave(t *testing.T) {
	run(t, 0, func(t *testing.T, r *rig) {
		a, b := r.join("A"), r.join("B")
		r.arena(a, b)
		a.send("\x00\x7f\x7f", inputRoute) // a diagonal is no faster
		pass(time.Second)
		a.send(stand, inputRoute)
		pass(200 * time.Millisecond)
		at := b.sees("A").at
		if walked := math.Hypot(at.X-2000, at.Y-2000); math.Abs(walked-playerSpeed) > 20 || at != a.sees("A").at {
			t.Errorf("B sees A at %v, %v away", at, walked)
		}

		a.send("<b>hi</b>", chatRoute)
		pass(1500 * time.Millisecond)
		if early := b.take(chatRoute); len(early) > 0 {
			t.Error("chat did not wait in both buffers, although nothing else was sent")
		}
		pass(time.Second)
		var line chatLine
		if got := b.take(chatRoute); len(got) != 1 || json.Unmarshal(got[0].Data, &line) != nil || line != (chatLine{"A", "<b>hi</b>"}) {
			t.Errorf("B got %v", got)
		}

		a.Close(session.CodeNormal, "")
		pass(300 * time.Millisecond)
		scores := b.take(scoreRoute)
		if len(b.known()) != 1 || !scores[len(scores)-1].Removed {
			t.Errorf("B still knows %v, and the scores were %v", b.known(), scores)
		}
	})
}

func TestADeathIsReportedOncePerLife(t *testing.T) {
	run(t, 0, func(t *testing.T, r *rig) {
		a, b := r.join("A"), r.join("B")
		for life := 1; life <= 2; life++ {
			r.arena(a, b)
			for range fullHealth + 1 {
				a.send(fireRight, inputRoute)
				pass(2 * fireTime)
			}
			if b.sees("B").health != 0 {
				t.Fatalf("B has %d health", b.sees("B").health)
			}
			pass(respawnTime + fullAmmo*reloadTime)
			for _, g := range []*guest{a, b} {
				if deaths := g.notices("death"); !slices.Equal(deaths, []string{"A"}) {
					t.Errorf("life %d ended with the notices %q", life, deaths)
				}
			}
			if b.sees("B").health != fullHealth || len(b.take(shotRoute)) != fullHealth+1 {
				t.Error("B has not come back, or did not see every shot")
			}
		}
		scores := b.take(scoreRoute)
		if last := scores[len(scores)-1]; string(last.Data) != `{"name":"A","points":10}` || last.Priority != session.None {
			t.Errorf("the last score is %s at %v", last.Data, last.Priority)
		}
	})
}

func TestTheServerCountsTheAmmunition(t *testing.T) {
	run(t, 0, func(t *testing.T, r *rig) {
		a := r.join("A")
		for range 100 { // far faster than the gun
			a.send(fireRight, inputRoute)
			pass(15 * time.Millisecond)
		}
		pass(fullAmmo * (reloadTime + stepTime))
		var counts []byte
		for _, m := range a.take(ammoRoute) {
			if counts = append(counts, m.Data...); (m.Delivery == session.ReliableSequenced) != (m.Data[0] == fullAmmo) {
				t.Errorf("%d rounds came as %v", m.Data[0], m.Delivery)
			}
		}
		if want := []byte{8, 7, 6, 5, 4, 3, 2, 1, 0, 1, 2, 3, 4, 5, 6, 7, 8}; !bytes.Equal(counts, want) || len(a.take(shotRoute)) != fullAmmo {
			t.Errorf("the counts were %v, want %v and a shot for each round", counts, want)
		}
	})
}

func TestControlsChangeThePolicyAndTheBots(t *testing.T) {
	run(t, 4, func(t *testing.T, r *rig) {
		a := r.join("A")
		a.send("\x02\x7f\x7f", inputRoute) // the largest view that can be asked for
		pass(time.Second)
		if stats := r.gateway.Stats(); stats.WebTransport != 4 || stats.WebSocket != 1 || stats.MessagesReceived < 5 {
			t.Errorf("the bots are not playing: %+v", stats)
		}
		exact := func() {
			t.Helper()
			me := a.sees("A").at
			for _, other := range a.known() {
				if !interest.Around(me, maxView+300, maxView+300).Contains(other.at) {
					t.Errorf("A at %v knows %v", me, other)
				}
			}
		}
		exact()

		a.send(`{"policy":"flag"}`, controlRoute)
		a.send(`{"bots":1}`, controlRoute)
		pass(time.Second)
		a.send(moveRight, inputRoute)
		pass(200 * time.Millisecond)
		if got := len(a.known()); got != drones+2 || a.sees("Bot 1").Kind != "bot" {
			t.Errorf("A knows %d actors, want %d", got, drones+2)
		}
		if got := r.join("late").take(settingsRoute); len(got) != 1 || string(got[0].Data) != `{"policy":"flag","bots":1}` {
			t.Errorf("a late joiner got the settings %v", got)
		}

		a.send(`{"policy":"exact"}`, controlRoute)
		pass(200 * time.Millisecond)
		exact()
	})
}

func TestASuspendedPlayerStops(t *testing.T) {
	run(t, 0, func(t *testing.T, r *rig) {
		a := r.join("A")
		r.arena(a)
		a.send(moveRight, inputRoute)
		pass(500 * time.Millisecond)
		r.gateway.Session(a.ID()).Cut()
		pass(8 * time.Second)
		if x := a.sees("A").at.X; x < 2100 || x > 2200 {
			t.Errorf("A has walked to %v", x)
		}
	})
}

func TestBadMessagesGetTheReasonAndTheSessionLives(t *testing.T) {
	run(t, 0, func(t *testing.T, r *rig) {
		a := r.join("A")
		for _, bad := range []struct {
			data   string
			route  session.Options
			reason string
		}{
			{"", inputRoute, "3 bytes, not 0"},
			{"\x09\x00\x00", inputRoute, "no input"},
			{"\x01\x00\x00", inputRoute, "no input"},
			{"\x02\xff\x01", inputRoute, "no input"},
			{" ", chatRoute, "1 to 200 characters"},
			{strings.Repeat("é", maxChat+1), chatRoute, "1 to 200 characters"},
			{"a\nb", chatRoute, "one line"},
			{"\xff", chatRoute, "UTF-8"},
			{"{", controlRoute, "is JSON"},
			{`{"bots":1.5}`, controlRoute, "is JSON"},
			{`{"bots":101}`, controlRoute, "0 to 100"},
			{`{"policy":"all"}`, controlRoute, `"exact" or "flag"`},
			{"x", scoreRoute, "nothing on latest channel 1"},
		} {
			a.send(bad.data, bad.route)
			a.Flush()
			pass(200 * time.Millisecond)
			if got := a.notices("refused"); len(got) != 1 || !strings.Contains(got[0], bad.reason) {
				t.Errorf("%q got %q, want %q", bad.data, got, bad.reason)
			}
		}

		pass(5 * time.Second)
		for range 15 {
			a.send("spam", chatRoute)
		}
		pass(3 * time.Second)
		if relayed, refused := len(a.take(chatRoute)), len(a.notices("refused")); relayed != 10 || refused != 5 {
			t.Errorf("%d lines were relayed and %d refused", relayed, refused)
		}

		_, err := r.try("/connect", strings.Repeat("x", maxName+1))
		if why, _ := errors.AsType[*session.CloseError](err); why == nil || why.Reason != "a name has 1 to 32 characters" {
			t.Errorf("a long name got %v", err)
		}
	})
}

func FuzzReceive(f *testing.F) {
	f.Add(uint8(1), []byte(fireRight))
	f.Add(uint8(1), []byte("\x00\x80\x80"))
	f.Add(uint8(0), []byte("hello"))
	f.Add(uint8(2), []byte(`{"policy":"flag","bots":0}`))
	f.Fuzz(func(t *testing.T, channel uint8, data []byte) {
		run(t, 0, func(t *testing.T, r *rig) {
			a := r.join("A")
			a.send(string(data), session.Options{Priority: session.Immediate, Channel: int(channel % 4)})
			pass(100 * time.Millisecond)
			if a.Context().Err() != nil || a.sees("A").health != fullHealth {
				t.Errorf("the session ended for %v, or A is hurt: %v", context.Cause(a.Context()), a.sees("A"))
			}
		})
	})
}

func TestTheLabReturnsEachMessageAtHigh(t *testing.T) {
	run(t, 0, func(t *testing.T, r *rig) {
		lab, err := r.try(labPath, "")
		must(t, err)
		for _, o := range []session.Options{
			{Delivery: session.Ordered, Channel: 31},
			{Delivery: session.Reliable},
			{Delivery: session.ReliableSequenced, Channel: 4},
			{Delivery: session.Unreliable},
			{Delivery: session.Sequenced, Channel: 5},
			{Delivery: session.Latest, Channel: 6, Key: math.MaxUint32},
			{Delivery: session.Latest, Channel: 6, Key: math.MaxUint32, Remove: true},
		} {
			o.Priority = session.Medium
			lab.send("ping", o)
			pass(500 * time.Millisecond)
			lab.mu.Lock()
			got := lab.got
			lab.got = nil
			lab.mu.Unlock()
			if len(got) != 1 {
				t.Fatalf("%+v came back as %+v", o, got)
			}
			m := got[0]
			if m.Priority != session.High || channelOf(m.Options()) != channelOf(o) || m.Key != o.Key || m.Removed != o.Remove ||
				!o.Remove && string(m.Data) != "ping" {
				t.Errorf("%+v came back as %+v", o, m)
			}
		}
		if known := r.join("A").take(scoreRoute); len(known) != 1 {
			t.Errorf("the lab's session is in the game: %v", known)
		}
	})
}

func TestPagesAndAllThatTheyLoadAreServed(t *testing.T) {
	run(t, 0, func(t *testing.T, r *rig) {
		get := func(path string) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			r.mux.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1"+path, nil))
			return w
		}
		paths := []string{"/dashboard", "/metrics"}
		for _, page := range []string{"/", "/lab"} {
			w := get(page)
			if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
				t.Errorf("%s has the policy %q", page, policy)
			}
			paths = append(append(paths, page), regexp.MustCompile(`/assets/[\w.]+`).FindAllString(w.Body.String(), -1)...)
		}
		for _, path := range paths {
			if w := get(path); w.Code >= http.StatusBadRequest {
				t.Errorf("%s: status %d", path, w.Code)
			}
		}
		if w := get("/nowhere"); w.Code != http.StatusNotFound {
			t.Errorf("an unknown path: status %d", w.Code)
		}
	})
}

func TestTooManyBotsAreRefused(t *testing.T) {
	if _, err := New(Config{Bots: MaxBots + 1}); err == nil || !strings.Contains(err.Error(), "0 to 100") {
		t.Errorf("got %v", err)
	}
}
