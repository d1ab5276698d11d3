// Package browser times the browser client as it decodes a feed in Chromium.
package browser

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/piggyback/piggyback/bench/feed"
	"github.com/piggyback/piggyback/bench/trial"
	"github.com/piggyback/piggyback/static"
)

// Decode names the nanoseconds for each message, from the WebSocket's event to the game's listener.
const Decode = "decode"

//go:embed index.html decode.js
var page embed.FS

// Work is a feed of one part whose one session is Chromium's.
type Work struct{ feed.Work }

type tab struct {
	work    *Work
	windows chan trial.Window
	figures chan trial.Figures
	close   func()
}

// Connect implements trial.Work. The session opens a little later, which the server waits for.
func (w *Work) Connect(ctx context.Context, addr string) (trial.Clients, error) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		return nil, fmt.Errorf("this workload needs chromium on PATH, or named in CHROMIUM: %w", err)
	}
	profile, err := os.MkdirTemp("", "piggyback-bench")
	if err != nil {
		return nil, err
	}
	t := &tab{work: w, windows: make(chan trial.Window, 1), figures: make(chan trial.Figures, 1)}
	site := httptest.NewServer(t.site())
	cmd := exec.CommandContext(ctx, program, "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir="+profile, site.URL+"/?gateway="+addr)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	t.close = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		_ = os.RemoveAll(profile)
	}
	return t, cmd.Start()
}

func (t *tab) site() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /piggyback.js", static.Handler())
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		// An isolated page has a clock of 5 µs, and not of 100.
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
		http.FileServerFS(page).ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /plan", func(w http.ResponseWriter, _ *http.Request) {
		window, count := <-t.windows, t.work.Parts[0].Count
		_ = json.NewEncoder(w).Encode(map[string]int{
			"warmUp": int(window.From.Sub(window.Start)/trial.Step) * count, "total": window.Steps() * count,
		})
	})
	mux.HandleFunc("POST /figures", func(_ http.ResponseWriter, r *http.Request) {
		var figures trial.Figures
		if json.NewDecoder(r.Body).Decode(&figures) == nil {
			t.figures <- figures
		}
	})
	return mux
}

func (t *tab) Begin(w trial.Window) { t.windows <- w }

func (t *tab) Finish() (trial.Figures, error) {
	defer t.close()
	time.Sleep(time.Second) // the server counts its sessions once more
	select {
	case figures := <-t.figures:
		return figures, nil
	case <-time.After(10 * time.Second):
		return nil, errors.New("the page did not get every message")
	}
}
