package transport

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"github.com/piggyback/piggyback/internal/protocol"
	"github.com/piggyback/piggyback/session"
)

// QUICConfig returns the settings for an end that accepts this many lanes, and
// finds a connection dead after silence.
func QUICConfig(lanes int, silence time.Duration) *quic.Config {
	return &quic.Config{
		EnableDatagrams:                  true,
		EnableStreamResetPartialDelivery: true,
		RequireStreamCreditRelease:       true,
		// The protocol's own liveness comes first, and says more.
		MaxIdleTimeout:     max(30*time.Second, 2*silence),
		MaxIncomingStreams: 4,
		// HTTP/3 has streams of its own, and one lane too many earns a close code.
		MaxIncomingUniStreams: int64(lanes) + 8,
		// Streams are read at once, so these bound only what waits behind a loss.
		MaxStreamReceiveWindow:     2 << 20,
		MaxConnectionReceiveWindow: 4 << 20,
	}
}

// WebTransportConfig states limits that QUICConfig already keeps tighter. Safari
// is reported to refuse a server that states none.
func WebTransportConfig() *webtransport.Config {
	return &webtransport.Config{MaxIncomingStreams: 16, MaxIncomingUniStreams: 100, MaxIncomingData: 1 << 50}
}

// webTransport carries the greeting and the close on the one bidirectional
// stream, each other lane on a unidirectional stream, and the rest in datagrams.
type webTransport struct {
	session  *webtransport.Session
	quic     *quic.Conn
	maxLanes int
	control  frameReader
	writers  [protocol.LaneControl + 1]*streamWriter
}

// OpenWebTransport opens the control stream as the client, or awaits it as the
// gateway. The result owns qc, and accepts maxLanes streams from the peer.
func OpenWebTransport(ctx context.Context, s *webtransport.Session, qc *quic.Conn, client bool, maxLanes int) (Conn, error) {
	w := &webTransport{session: s, quic: qc, maxLanes: maxLanes}
	open := s.AcceptStream
	if client {
		open = s.OpenStreamSync
	}
	control, err := open(ctx)
	if err != nil {
		w.Close()
		return nil, err
	}
	w.control.stream = control
	w.writers[protocol.LaneControl] = &streamWriter{stream: control, failed: w.Close}
	return w, nil
}

func (*webTransport) Transport() session.Transport { return session.WebTransport }

func (w *webTransport) Greeting() ([]byte, error) {
	frame, err := w.control.next(true)
	frame = bytes.Clone(frame)
	w.control.shrink()
	return frame, err
}

func (w *webTransport) Read(receive func([]byte), failed func(error)) {
	go func() { failed(w.control.forward(receive)) }()
	go func() {
		for {
			datagram, err := w.session.ReceiveDatagram(context.Background())
			if err != nil {
				return // the control stream reports it, after what it still holds
			}
			receive(datagram)
		}
	}()
	go func() {
		for lanes := 0; ; lanes++ {
			stream, err := w.session.AcceptUniStream(context.Background())
			if err != nil {
				return
			}
			if lanes == w.maxLanes {
				failed(&session.CloseError{
					Code:   session.CodeTooManyStreams,
					Reason: fmt.Sprintf("more than %d streams were opened", w.maxLanes),
				})
				return
			}
			go func() {
				// A lane that merely ends shows as a stall, if it was needed.
				if err := (&frameReader{stream: stream}).forward(receive); isPeerFault(err) {
					failed(err)
				}
			}()
		}
	}()
}

// Write makes its calls back to back, so that they leave as one packet.
func (w *webTransport) Write(out *protocol.Output) error {
	var deadline time.Time
	for lane, frames := range out.All {
		if lane == protocol.LaneDatagram {
			if err := w.session.SendDatagram(frames); err != nil {
				return err
			}
			continue
		}
		if w.writers[lane] == nil {
			stream, err := w.session.OpenUniStream()
			if err != nil {
				return err
			}
			w.writers[lane] = &streamWriter{stream: stream, failed: w.Close}
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(inlineWait)
		}
		if err := w.writers[lane].write(frames, deadline); err != nil {
			return err
		}
	}
	return nil
}

func (w *webTransport) Close() {
	_ = w.quic.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "")
}
