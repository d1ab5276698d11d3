package session_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/piggyback/piggyback/session"
)

func TestMonitor(t *testing.T) {
	const reset = -1
	dead := func(hp int) bool { return hp == 0 }
	for name, c := range map[string]struct {
		when        func(int) bool
		interval    time.Duration
		polls, want []int // a poll a second
	}{
		"the first value and every change":   {polls: []int{0, 0, 1, 1, 2, 0}, want: []int{0, 1, 2, 0}},
		"the last change of an interval":     {interval: 3 * time.Second, polls: []int{1, 2, 3, 3, 3, 3, 3}, want: []int{1, 3}},
		"nothing for a change that reverts":  {interval: 3 * time.Second, polls: []int{1, 2, 1, 1, 1}, want: []int{1}},
		"the same value after a reset":       {polls: []int{1, 1, reset, 1, 1}, want: []int{1, 1}},
		"a reset keeps the interval":         {interval: 3 * time.Second, polls: []int{1, reset, 2, 3, 4}, want: []int{1, 4}},
		"a condition once":                   {when: dead, polls: []int{2, 1, 0, 0, 5, 0}, want: []int{0}},
		"a condition again after a reset":    {when: dead, polls: []int{0, 0, reset, 5, 0, 0}, want: []int{0, 0}},
		"a condition met during an interval": {when: dead, interval: 3 * time.Second, polls: []int{0, reset, 0, reset, 5, 5, 5, 5, 0}, want: []int{0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []int
			m := session.Monitor[int]{When: c.when, Interval: c.interval, Send: func(v int) error { got = append(got, v); return nil }}
			now := time.Unix(0, 0)
			for _, v := range c.polls {
				if v == reset {
					m.Reset()
					continue
				}
				if err := m.Poll(now, v); err != nil {
					t.Fatal(err)
				}
				now = now.Add(time.Second)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("sent %v, want %v", got, c.want)
			}
		})
	}
}

func TestMonitorRetriesAFailedSend(t *testing.T) {
	failure, calls := session.ErrTooManyKeys, 0
	m := session.Monitor[int]{Interval: time.Hour, Send: func(int) error { calls++; return failure }}
	now := time.Unix(0, 0)
	if err := m.Poll(now, 1); !errors.Is(err, failure) {
		t.Fatalf("Poll returned %v", err)
	}
	failure = nil
	if err := errors.Join(m.Poll(now, 1), m.Poll(now, 1)); err != nil || calls != 2 {
		t.Errorf("%d calls and error %v, want 2 and none", calls, err)
	}
}
