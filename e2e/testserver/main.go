// Command testserver is the gateway that the browser client's tests run against.
// It returns every message as it came, and obeys those that start with "!".
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/piggyback/piggyback/gateway"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	mux := http.NewServeMux()
	g := newGame()
	cfg := gateway.Config{
		Authenticate: authenticate, OnMessage: g.onMessage, OnClose: g.onClose,
		Handler: mux,
		Logger:  slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	origins := flag.String("origins", "", "foreign origins to allow, apart by spaces")
	rotating := flag.Bool("rotating", false, "serve /rotating, whose certificate POST /rotate replaces")
	flag.StringVar(&cfg.ResumeURL, "resume-url", "", "where clients resume")
	flag.Parse()
	cfg.Origins = strings.Fields(*origins)

	var certificate rotatingCertificate
	if *rotating {
		if err := certificate.rotate(); err != nil {
			return err
		}
		cfg.GetCertificate, cfg.PlainHTTP = certificate.get, true
	}
	gw, err := gateway.New(cfg)
	if err != nil {
		return err
	}
	if *rotating {
		certificate.mount(mux, gw)
	}
	if err := mountBlackHole(mux, gw); err != nil {
		return err
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `<!doctype html><title>Piggyback</title><link rel="icon" href="data:,">`)
	})
	mux.HandleFunc("GET /state", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{
			"sessions": len(gw.Sessions()), "opened": gw.Stats().Opened,
			"goroutines": runtime.NumGoroutine(), "closes": g.closeCodes(),
		})
	})

	tcp, udp, err := gateway.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/\n", tcp.Addr())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return gw.Serve(ctx, tcp, udp)
}
