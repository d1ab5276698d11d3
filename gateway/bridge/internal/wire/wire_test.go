package wire_test

import (
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/piggyback/piggyback/gateway/bridge/internal/wire"
	"github.com/piggyback/piggyback/session"
)

func FuzzRoomToken(f *testing.F) {
	for _, name := range []string{"a", "a.b", "*", ">", "a b", "%2E", "部屋", "\r\n", "\xff", ""} {
		f.Add(name)
	}
	plain := regexp.MustCompile(`^[\w%-]{1,384}$`)
	f.Fuzz(func(t *testing.T, name string) {
		token := wire.RoomToken(name)
		if back, err := url.PathUnescape(token); err != nil || back != name {
			t.Fatalf("%q became %q, which reads as %q", name, token, back)
		}
		if wire.CheckRoom(name) == nil && !plain.MatchString(token) {
			t.Fatalf("%q became %q", name, token)
		}
	})
}

func FuzzParseFrame(f *testing.F) {
	value := wire.Value{Options: session.Options{Delivery: session.Latest, Priority: session.Immediate, Channel: 31, Key: 7}, Data: []byte("x")}
	for _, frame := range []wire.Frame{
		{Kind: wire.KindAsk, Stream: 1, Target: 1 << 63},
		{Kind: wire.KindRoster, Stream: 1, Peers: []uint32{1, session.MaxPeer}},
		{Kind: wire.KindPeer, Stream: 1, Peer: 1, Text: "ada", Values: []wire.Value{value, value}},
		{Kind: wire.KindMessage, Stream: 1, Before: wire.Counters{Reliable: 300, State: 5}, Peer: 1, Values: []wire.Value{value}},
	} {
		if back, err := wire.ParseFrame(frame.Encode()); err != nil || !reflect.DeepEqual(back, frame) {
			f.Fatalf("%+v came back as %+v, %v", frame, back, err)
		}
		f.Add(frame.Encode())
		f.Add(frame.Encode()[:12])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := wire.ParseFrame(data)
		if err != nil {
			return
		}
		frame.After()
		if back, err := wire.ParseFrame(frame.Encode()); err != nil || !reflect.DeepEqual(back, frame) {
			t.Fatalf("%+v came back as %+v, %v", frame, back, err)
		}
	})
}

func FuzzParseCommand(f *testing.F) {
	f.Add("session.g.s.send", "Delivery", "latest", []byte("data"))
	f.Add("room.a%2Eb.join", "relay", "true", []byte("room"))
	f.Add("all.kick", "Code", "1000", []byte("why"))
	f.Add("gateway.g.send", "TTL", "99999999999", []byte{})
	f.Add("", "", "", []byte{})
	f.Fuzz(func(t *testing.T, subject, name, value string, body []byte) {
		c, err := wire.ParseCommand(subject, map[string][]string{name: {value}}, body)
		switch {
		case err != nil && len(err.Error()) > 1024:
			t.Fatalf("an error of %d bytes", len(err.Error()))
		case err == nil && (c.Options.Validate() != nil || !strings.HasPrefix(subject, c.Target+".") || !strings.HasSuffix(subject, "."+c.Verb)):
			t.Fatalf("accepted %+v", c)
		}
	})
}

func FuzzParseVerdict(f *testing.F) {
	for _, body := range []string{`{"allow":true,"identity":"a","room":"r"}`, `{"allow":"true"}`, `null`, ``} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if v, _ := wire.ParseVerdict([]byte(body)); v.Allow && !strings.Contains(body, "true") {
			t.Fatalf("%q admitted a client", body)
		}
	})
}
