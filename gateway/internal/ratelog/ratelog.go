// Package ratelog logs what a stranger can cause, but not so often that it fills a disk.
package ratelog

import (
	"log/slog"

	"golang.org/x/time/rate"
)

// Warn returns log.Warn, limited to a line a second in bursts of 20.
func Warn(log *slog.Logger) func(message string, args ...any) {
	budget := rate.NewLimiter(1, 20)
	return func(message string, args ...any) {
		if budget.Allow() {
			log.Warn(message, args...)
		}
	}
}
