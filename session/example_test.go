package session_test

import (
	"fmt"
	"time"

	"github.com/piggyback/piggyback/session"
)

func ExampleMonitor() {
	// In a game, each Send would call the session's.
	health := session.Monitor[int]{
		Interval: 100 * time.Millisecond,
		Send:     func(hp int) error { _, err := fmt.Println("health", hp); return err },
	}
	death := session.Monitor[int]{
		When: func(hp int) bool { return hp <= 0 },
		Send: func(int) error { _, err := fmt.Println("died"); return err },
	}

	now := time.Now()
	for _, hp := range []int{100, 70, 40, 0, 0, 0} {
		_ = health.Poll(now, hp)
		_ = death.Poll(now, hp)
		now = now.Add(50 * time.Millisecond)
	}
	// Output:
	// health 100
	// health 40
	// died
	// health 0
}
