//go:build unix

package dashboard

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

const (
	benchSessions = 1000
	benchTick     = 50 * time.Millisecond
	benchPhase    = time.Second
	// clientsOf makes the test binary the clients of the gateway at this URL.
	clientsOf = "DASHBOARD_BENCHMARK_URL"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(clientsOf); url == "" {
		m.Run()
	} else if err := runClients(url); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runClients connects the players, and then follows each stream that stdin names.
func runClients(url string) error {
	for range benchSessions {
		if _, err := client.Connect(context.Background(), url+"/connect", client.Config{Transport: session.WebSocket}); err != nil {
			return err
		}
	}
	fmt.Println("ready")
	for paths := bufio.NewScanner(os.Stdin); paths.Scan(); {
		go fetch(url + paths.Text()) //nolint:errcheck // the gateway counts its viewers
	}
	return nil
}

func fetch(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// BenchmarkCost measures what a dashboard adds to a gateway's CPU time. Its 1,000
// sessions use WebSocket without TLS, the cheapest transport, so that the share is at
// its largest. Each iteration runs without a dashboard, with one mounted, and with
// both its pages open, in an order that rotates. It reports the iterations' medians.
func BenchmarkCost(b *testing.B) {
	for _, messages := range []int{1, 10} {
		b.Run(fmt.Sprintf("messages=%d", messages), func(b *testing.B) {
			r := newRig(b, messages)
			var bare, mounted, open []float64
			for b.Loop() {
				var cpu [3]float64
				for i := range cpu {
					phase := (i + len(bare)) % len(cpu)
					cpu[phase] = r.measure(phase > 0, phase > 1)
				}
				bare, mounted, open = append(bare, cpu[0]), append(mounted, 100*(cpu[1]/cpu[0]-1)), append(open, 100*(cpu[2]/cpu[0]-1))
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range map[string][]float64{"bare-ms/s": bare, "mounted-%": mounted, "open-%": open, "page-ms": r.pageTimes} {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
				// A failed benchmark shows its log, and not its metrics.
				b.Logf("%s: median %.1f, quartiles %.1f to %.1f", unit, values[len(values)/2], values[len(values)/4], values[len(values)*3/4])
			}
			if added := open[len(open)/2]; added > 5 && len(open) >= 10 {
				b.Errorf("an open dashboard adds %.1f%%, and the target is 5%%", added)
			}
		})
	}
}

type rig struct {
	b         *testing.B
	gateway   *gateway.Gateway
	room      *gateway.Room
	messages  int // to each session, at each tick
	url       string
	board     atomic.Pointer[Dashboard]
	streams   io.Writer
	pageTimes []float64
}

func newRig(b *testing.B, messages int) *rig {
	r := &rig{b: b, messages: messages}
	var err error
	r.gateway, err = gateway.New(gateway.Config{
		ManualTick: true,
		OnConnect:  func(s *gateway.Session) { _ = r.room.Join(s) }, // it keeps nothing, so it cannot fail
		Handler:    http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.board.Load().ServeHTTP(w, req) }),
	})
	must(b, err)
	r.room = r.gateway.NewRoom(gateway.RoomConfig{})
	tcp, udp, err := gateway.Listen("127.0.0.1:0")
	must(b, err)
	r.url = "http://" + tcp.Addr().String()

	clients := exec.Command(os.Args[0])
	clients.Env, clients.Stderr = append(os.Environ(), clientsOf+"="+r.url), os.Stderr
	stdin, err := clients.StdinPipe()
	must(b, err)
	stdout, err := clients.StdoutPipe()
	must(b, err)
	served := make(chan error, 1)
	go func() { served <- r.gateway.Serve(b.Context(), tcp, udp) }()
	must(b, clients.Start())
	b.Cleanup(func() {
		must(b, <-served)
		must(b, stdin.Close())
		must(b, clients.Wait())
	})
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(b, err)
	r.streams = stdin
	r.play(3 * benchPhase)
	return r
}

func (r *rig) play(d time.Duration) {
	ticker := time.NewTicker(benchTick)
	defer ticker.Stop()
	for range d / benchTick {
		for key := range uint32(r.messages) {
			must(r.b, r.room.Send(make([]byte, 16), session.Options{Delivery: session.Latest, Key: key}))
		}
		r.gateway.Tick()
		<-ticker.C
	}
}

// measure returns this process's CPU milliseconds for a second of play.
func (r *rig) measure(mounted, open bool) float64 {
	if mounted {
		board := New(r.gateway, Config{Simulator: true})
		defer board.Close()
		r.board.Store(board)
		fillHistories(board, r.messages)
	}
	if open {
		fmt.Fprintf(r.streams, "/dashboard/events\n/dashboard/sessions/%s/events\n", r.board.Load().sessions.withHistory()[0].id)
	}
	runtime.GC() // of the last phase
	r.play(benchPhase / 4)
	used := r.timePlay()
	if open {
		if n := len(r.board.Load().viewers); n != 2 {
			r.b.Fatalf("%d pages are open", n)
		}
		r.timePage()
	}
	return 1000 * used.Seconds() / benchPhase.Seconds()
}

// timePlay starts again if a busy machine made the clients fall behind, since values
// are then replaced and not sent.
func (r *rig) timePlay() time.Duration {
	want := uint64(benchSessions * r.messages * int(benchPhase/benchTick))
	for range 20 {
		sent, before := r.gateway.Stats().MessagesSent, cpuTime(r.b)
		r.play(benchPhase)
		if used := cpuTime(r.b) - before; r.gateway.Stats().MessagesSent-sent >= want*98/100 {
			return used
		}
	}
	r.b.Fatal("the clients cannot keep up on this machine")
	return 0
}

// fillHistories spares each phase the half minute that a new dashboard needs to
// reach its steady state, in which a session's page has the most to draw.
func fillHistories(board *Dashboard, messages int) {
	f := crowd(messages)
	f.Messages = f.Messages[:messages]
	flushes := max(keptFlushes, keptMessages/messages+1)
	for _, e := range board.sessions.withHistory() {
		at := board.now().minus(time.Duration(flushes) * benchTick)
		r := newRecorder(func() instant { return at })
		for range flushes {
			at = at.minus(-benchTick)
			r.Flushed(f)
		}
		r.now = board.now
		e.record(r)
	}
}

func (r *rig) timePage() {
	start := time.Now()
	must(r.b, fetch(r.url+"/dashboard/?sort=rtt"))
	r.pageTimes = append(r.pageTimes, 1000*time.Since(start).Seconds())
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
