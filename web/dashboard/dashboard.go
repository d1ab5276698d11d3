// Package dashboard shows a gateway's sessions, send buffers and flushes, live, in a browser.
package dashboard

import (
	"fmt"
	"html"
	"net/http"

	"github.com/piggyback/piggyback/gateway"
)

// Dashboard is an [http.Handler]. It is safe for concurrent use.
type Dashboard struct{ handler http.Handler }

// New starts to watch gw.
func New(gw *gateway.Gateway, cfg Config) *Dashboard {
	cfg = cfg.withDefaults()
	return &Dashboard{guard(cfg.Hosts, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><title>Piggyback</title><ul>")
		for _, s := range gw.Sessions() {
			stats := s.Stats()
			fmt.Fprintf(w, `<li data-session="%s">%s %s %s`, s.ID(), html.EscapeString(s.Identity()), stats.Transport, stats.Priority)
		}
	}))}
}

// ServeHTTP implements [http.Handler].
func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) { d.handler.ServeHTTP(w, r) }

// Close stops watching the gateway.
func (d *Dashboard) Close() {}
