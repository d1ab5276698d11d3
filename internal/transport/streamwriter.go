package transport

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// inlineBytes is what quic-go takes without waiting, if the stream is idle.
	inlineBytes = 1452
	// inlineWait is the longest that busy streams can hold up a flush.
	inlineWait = 2 * time.Millisecond
	// maxPending is twice what pacing lets into flight. Only a peer that
	// acknowledges what it has not read can reach it.
	maxPending = 4 << 20
)

var errNotRead = errors.New("the peer does not read a stream")

type sendStream interface {
	io.Writer
	SetWriteDeadline(time.Time) error
}

// streamWriter keeps a stream that blocks from holding up the others: what it
// cannot take at once is left to a goroutine of its own.
type streamWriter struct {
	stream sendStream
	failed func()

	mu      sync.Mutex
	busy    bool
	pending []byte
}

func (w *streamWriter) write(b []byte, deadline time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.busy && len(b) <= inlineBytes {
		_ = w.stream.SetWriteDeadline(deadline)
		n, err := w.stream.Write(b)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		b = b[n:]
	}
	if len(w.pending) > maxPending {
		return errNotRead
	}
	w.pending = append(w.pending, b...)
	if !w.busy {
		w.busy = true
		go w.drain()
	}
	return nil
}

func (w *streamWriter) drain() {
	_ = w.stream.SetWriteDeadline(time.Time{})
	for {
		w.mu.Lock()
		b := w.pending
		w.pending, w.busy = nil, len(b) > 0
		w.mu.Unlock()
		if len(b) == 0 {
			return
		}
		if _, err := w.stream.Write(b); err != nil {
			w.failed()
			return
		}
	}
}
