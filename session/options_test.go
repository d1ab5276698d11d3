package session_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/piggyback/piggyback/session"
)

func TestZeroOptionsAreHighOrdered(t *testing.T) {
	var o session.Options
	if o.Priority != session.High || o.Delivery != session.Ordered || o.Validate() != nil {
		t.Errorf("the zero options are %+v", o)
	}
}

func TestValidate(t *testing.T) {
	edge := session.Options{Priority: session.None, Delivery: session.Latest, Channel: 31, Remove: true, From: session.MaxPeer}
	if err := edge.Validate(); err != nil {
		t.Error(err)
	}
	for want, o := range map[string]session.Options{
		"no priority -2": {Priority: session.Immediate - 1},
		"no priority 4":  {Priority: session.None + 1},
		"no delivery 6":  {Delivery: session.Latest + 1},
		"channel 32":     {Channel: 32},
		"channel -1":     {Channel: -1},
		"remove a key":   {Remove: true},
		"peer 16777216":  {From: session.MaxPeer + 1},
		"negative":       {TTL: -1},
	} {
		if err := o.Validate(); !errors.Is(err, session.ErrOptions) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an ErrOptions with %q", err, want)
		}
	}
}

func TestNames(t *testing.T) {
	got := fmt.Sprintln(session.Immediate, session.None, session.None+1, session.ReliableSequenced, session.Latest,
		session.Unconfirmed, session.CauseViewerMoved, session.CauseClose, session.CodeTooSlow, session.CodeUnavailable, session.CodeGame)
	if want := "immediate none invalid reliable-sequenced latest unconfirmed viewer-moved close too-slow unavailable 1000\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNamesRoundTripInJSON(t *testing.T) {
	type pair struct {
		P session.Priority
		D session.Delivery
	}
	for p := session.Immediate; p <= session.None; p++ {
		for d := range session.Latest + 1 {
			var back pair
			text, err := json.Marshal(pair{p, d})
			if err := errors.Join(err, json.Unmarshal(text, &back)); err != nil || back != (pair{p, d}) {
				t.Errorf("%s came back as %v, %v", text, back, err)
			}
		}
	}
	err := json.Unmarshal([]byte(`{"P":"urgent"}`), new(pair))
	if !errors.Is(err, session.ErrOptions) || !strings.Contains(err.Error(), `"urgent" is not one of immediate, high`) {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestCloseErrorMatchesErrClosed(t *testing.T) {
	err := fmt.Errorf("send: %w", &session.CloseError{Code: session.CodeKicked, Reason: "cheating"})
	if !errors.Is(err, session.ErrClosed) || errors.Is(err, session.ErrOptions) || err.Error() != "send: session closed (kicked): cheating" {
		t.Errorf("got %v", err)
	}
}

func TestCountersAddEveryField(t *testing.T) {
	filled := func(n uint64) (c session.Counters) {
		for _, field := range reflect.ValueOf(&c).Elem().Fields() {
			if field.CanUint() {
				field.SetUint(n)
			}
		}
		for cause := range c.Flushes {
			c.Flushes[cause] = n
		}
		return c
	}
	sum := filled(1)
	if sum.Add(filled(2)); sum != filled(3) {
		t.Errorf("1 + 2 gave %+v", sum)
	}
}
