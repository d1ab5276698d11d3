package protocol

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/piggyback/piggyback/session"
)

// simVictim returns an end that has sent something of every kind, so that acks
// have work to do. Nothing carries its output.
func simVictim(side int) (victim *simEnd, sent []byte) {
	tuning := session.Tuning{MaxMessage: 3000, MaxKeys: 4, Window: 1}
	s := newSimNet(1, tuning, tuning).ends[side]
	s.Attach(s.now())
	for delivery := range session.Latest + 1 {
		for _, size := range []int{3, 1200} {
			s.send(make([]byte, size), session.Options{Delivery: delivery, Key: uint32(size), Receipt: func(session.Outcome) {}})
		}
	}
	s.send(nil, session.Options{Delivery: session.Latest, Remove: true})
	if side == simGateway {
		s.send(nil, session.Options{From: 7})
		_ = s.SendEvent(s.now(), session.Event{Type: session.EventJoin})
	}
	s.Flush(s.now())
	_ = s.Poll(s.now(), &s.out)
	return s, bytes.Clone(s.out.Data)
}

func FuzzReceive(f *testing.F) {
	for side := range 2 {
		_, sent := simVictim(side)
		peer, _ := simVictim(1 - side)
		peer.Receive(peer.now(), sent)
		var ack Output
		peer.appendAck(peer.now(), &ack)
		f.Add(side == simClient, sent, CloseFrame(&session.CloseError{Reason: "bye"}))
		f.Add(side == simGateway, ack.Data, ack.Data)
		for len(sent) > 0 {
			frame, rest, _ := SplitFrame(sent)
			f.Add(side == simClient, frame, ack.Data)
			sent = rest
		}
	}
	f.Fuzz(func(t *testing.T, gateway bool, first, second []byte) {
		s, _ := simVictim(map[bool]int{true: simGateway, false: simClient}[gateway])
		for _, data := range [][]byte{first, second, first} {
			s.Receive(s.now(), data)
			s.net.now += 300
			for polls := 0; s.Deadline(s.now()) <= s.now(); polls++ {
				if err := s.Poll(s.now(), &s.out); err != nil || polls > 20 {
					t.Fatalf("poll %d: %v", polls, err)
				}
			}
		}
		if why := s.Closing(); why != nil && !why.Remote && (why.Reason == "" ||
			why.Code != session.CodeProtocol && why.Code != session.CodeTooLarge && why.Code != session.CodeTooManyKeys) {
			t.Errorf("closed with %v", why)
		}
		if min(s.backlog, s.pacer.inFlight, s.pacer.batches) < 0 || len(s.in.keys.states) > 8 || len(s.in.keys.removed) > 8 ||
			len(s.in.datagrams.list) > maxSpans || s.pacer.window > maxWindow {
			t.Errorf("out of bounds: %+v", s.Stats(s.now()))
		}
	})
}

func FuzzHandshake(f *testing.F) {
	limits := simConfig(session.Tuning{}, true).Limits
	hello, _ := Hello{Version: Version, Token: "t", Params: map[string]string{"a": "b"}, Limits: limits, Resume: &Resume{Epoch: 1}}.Frame()
	welcome, _ := Welcome{Version: Version, Limits: limits, SilenceTimeout: 5000}.Frame()
	for _, frame := range [][]byte{nil, hello, hello[:9], welcome, CloseFrame(&session.CloseError{Reason: "no"})} {
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		h, helloErr := ParseHello(frame)
		w, welcomeErr := ParseWelcome(frame)
		for err, limits := range map[error]Limits{helloErr: h.Limits, welcomeErr: w.Limits} {
			why, ok := errors.AsType[*session.CloseError](err)
			if err != nil && (!ok || !why.Remote && why.Reason == "") {
				t.Errorf("refused with %v", err)
			}
			if err == nil && (limits.MaxKeys < 1 || limits.MaxMessage < 1 || limits.MaxMessage+creditReserve > limits.Window) {
				t.Errorf("accepted %+v", limits)
			}
		}
		if again, err := w.Frame(); welcomeErr == nil && err == nil {
			if back, err := ParseWelcome(again); err != nil || !reflect.DeepEqual(back, w) {
				t.Errorf("%+v came back as %+v, %v", w, back, err)
			}
		}
	})
}
