package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/piggyback/piggyback/gateway/client"
)

const testSecret = "0123456789abcdef0123456789abcdef"

type output struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.b.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.b.String()
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// execute runs a command that should end by itself.
func execute(t *testing.T, args ...string) (status int, stdout, stderr string) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var out, errs output
	status = run(ctx, args, &out, &errs)
	return status, out.String(), errs.String()
}

// served is a running `piggyback serve`.
type served struct {
	t              *testing.T
	url, admin     string
	stdout, stderr output
	signal         func()
	status         func() int
}

var freePorts = []string{"serve", "--addr=127.0.0.1:0", "--admin-addr=127.0.0.1:0", "--nats-listen=127.0.0.1:0"}

func startServe(t *testing.T, args ...string) *served {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	s, ended := &served{t: t, signal: cancel}, make(chan int, 1)
	go func() { ended <- run(ctx, append(freePorts[:4:4], args...), &s.stdout, &s.stderr) }()
	s.status = sync.OnceValue(func() int { return <-ended })
	t.Cleanup(func() {
		if cancel(); s.status() != 0 {
			t.Errorf("it failed: %s", &s.stderr)
		}
	})
	await(t, "its URL", func() bool { return s.stdout.String() != "" || len(ended) > 0 })
	urls := regexp.MustCompile(`https?://[\d.]+:\d+`).FindAllString(s.stdout.String(), -1)
	if len(urls) != 2 {
		t.Fatalf("it printed %q and %q", &s.stdout, &s.stderr)
	}
	s.url, s.admin = urls[0], urls[1]
	return s
}

func (s *served) connect(cfg client.Config) (*client.Session, error) {
	c, err := client.Connect(context.Background(), s.url+"/connect", cfg)
	if err == nil {
		s.t.Cleanup(func() {
			c.Close(0, "")
			<-c.Context().Done()
		})
	}
	return c, err
}

func wantGet(t *testing.T, url string, status int, text string, header ...string) {
	t.Helper()
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	if request.Close = true; len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("%s %v gave %d %.200q, want %d %q", url, header, response.StatusCode, body, status, text)
	}
}
