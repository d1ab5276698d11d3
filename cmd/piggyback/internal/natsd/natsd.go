// Package natsd runs a NATS server inside this process.
package natsd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Start listens on addr, which must be loopback since the server asks for no password.
// It carries messages of maxMessage bytes, and their headers.
func Start(addr netip.AddrPort, maxMessage int, log *slog.Logger) (url string, stop func(), err error) {
	if !addr.Addr().IsLoopback() {
		return "", nil, fmt.Errorf("%v is not loopback, and this server has no passwords; run one of your own, and use --nats", addr)
	}
	payload := max(maxMessage, 1<<20) + 64<<10
	s, err := server.NewServer(&server.Options{
		Host: addr.Addr().String(), Port: cmp.Or(int(addr.Port()), server.RANDOM_PORT), NoSigs: true,
		MaxPayload: int32(payload), MaxPending: max(server.MAX_PENDING_SIZE, 2*int64(payload)),
	})
	if err != nil {
		return "", nil, err
	}
	l := &logger{Logger: log.With("part", "nats"), failed: make(chan error, 1)}
	s.SetLogger(l, false, false)
	s.Start() // it returns once it listens, or has failed to
	stop = func() {
		s.Shutdown()
		s.WaitForShutdown()
	}
	select {
	case err = <-l.failed:
	default:
		if s.ReadyForConnections(10 * time.Second) {
			return s.ClientURL(), stop, nil
		}
		err = errors.New("it did not start within 10 s")
	}
	stop()
	return "", nil, err
}

// logger adapts slog. It drops traces, which hold the data of messages.
type logger struct {
	*slog.Logger
	failed chan error
}

func (l *logger) Noticef(format string, v ...any) { l.Debug(fmt.Sprintf(format, v...)) }
func (l *logger) Warnf(format string, v ...any)   { l.Warn(fmt.Sprintf(format, v...)) }
func (l *logger) Errorf(format string, v ...any)  { l.Error(fmt.Sprintf(format, v...)) }
func (l *logger) Debugf(string, ...any)           {}
func (l *logger) Tracef(string, ...any)           {}

// Fatalf is how the server says that it cannot listen.
func (l *logger) Fatalf(format string, v ...any) {
	select {
	case l.failed <- fmt.Errorf(format, v...):
	default:
	}
}
