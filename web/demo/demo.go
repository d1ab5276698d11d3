// Package demo is a small multiplayer game, and a lab for single messages. It uses
// Piggyback's public API alone, and is meant to be copied, not imported: its exported
// names serve the piggyback command, and may change.
//
// Start with wire.go, which says how each message travels, then game.go, the loop.
// The browser's side is in src.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
	"github.com/piggyback/piggyback/web/dashboard"
	"github.com/piggyback/piggyback/web/metrics"
)

const labPath = "/lab/connect"

// Config describes a demo.
type Config struct {
	// Bots is how many play at first, up to [MaxBots]. Any player can change it.
	Bots int
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Demo serves the game at /, the lab at /lab, the dashboard at /dashboard and
// metrics at /metrics, all without a login.
type Demo struct {
	gateway *gateway.Gateway
	game    *game
	mux     *http.ServeMux
	guests  atomic.Uint32
}

// New checks cfg and returns a demo that is not running yet.
func New(cfg Config) (*Demo, error) {
	d, logger := &Demo{mux: http.NewServeMux()}, cmp.Or(cfg.Logger, slog.Default())
	var err error
	d.gateway, err = gateway.New(gateway.Config{
		Authenticate: d.authenticate,
		OnConnect:    d.connect,
		OnMessage:    d.message,
		OnSuspend:    func(s *gateway.Session, _ error) { d.game.halt(s) },
		OnClose:      func(s *gateway.Session, _ error) { d.game.leave(s) },
		ManualTick:   true, // the game ticks at the end of each step
		Handler:      d.mux,
		Logger:       logger,
	})
	if err != nil {
		return nil, err
	}
	d.game, err = newGame(d.gateway, &bots{base: client.Config{Logger: logger}}, settings{Policy: "exact", Bots: cfg.Bots})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// Serve runs the demo on the sockets of [gateway.Listen] until ctx ends. Call it once.
func (d *Demo) Serve(ctx context.Context, tcp net.Listener, udp net.PacketConn) error {
	board := dashboard.New(d.gateway, dashboard.Config{
		Simulator:   true,
		ChannelName: func(delivery session.Delivery, n int) string { return channelNames[channel{delivery, n}] },
	})
	defer board.Close()
	d.mux.Handle("/dashboard", board)
	d.mux.Handle("/dashboard/", board)
	d.mux.Handle("GET /metrics", metrics.Handler(d.gateway))
	d.mux.Handle(labPath, d.gateway)
	addPages(d.mux, udp.LocalAddr())

	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return d.gateway.Serve(ctx, tcp, udp) })
	running.Go(func() error { return d.game.run(ctx) })
	d.game.bots.run(ctx, URL(tcp)+"/connect")
	return running.Wait()
}

// URL returns where this machine reaches a demo that listens on tcp.
func URL(tcp net.Listener) string {
	addr, err := netip.ParseAddrPort(tcp.Addr().String())
	if err == nil && addr.Addr().IsUnspecified() {
		return fmt.Sprint("http://127.0.0.1:", addr.Port())
	}
	return "http://" + tcp.Addr().String()
}

// authenticate lets anyone in under any name. A real game checks r.Token here.
func (d *Demo) authenticate(_ context.Context, r *gateway.Request) (string, error) {
	if name := r.Params["name"]; name != "" {
		return name, checkText("a name", name, maxName)
	}
	if r.Path == labPath {
		return fmt.Sprint("Lab ", d.guests.Add(1)), nil
	}
	return fmt.Sprint("Guest ", d.guests.Add(1)), nil
}

func (d *Demo) connect(s *gateway.Session) {
	if s.Path() == labPath {
		return
	}
	if err := d.game.join(s); err != nil {
		s.Close(session.CodeFull, err.Error())
	}
}

func (d *Demo) message(s *gateway.Session, m session.Message) {
	if s.Path() != labPath {
		d.game.receive(s, m)
		return
	}
	o := m.Options() // the same delivery, channel, key and removal
	o.Priority = session.High
	if err := s.Send(m.Data, o); err != nil {
		s.Close(session.CodeGame, "the lab cannot return a message: "+err.Error())
	}
}
