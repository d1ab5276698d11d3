package protocol

import (
	"encoding/binary"
	"fmt"

	"github.com/piggyback/piggyback/session"
)

// Version is the wire protocol's version.
const Version = 1

// A lane is a numbered sequence of batches. Lanes 0 to 31 are the ordered
// channels.
const (
	laneReliable = session.Channels // the first of five, one for each priority
	laneEvents   = laneReliable + ranks
	// StreamLanes is how many lanes WebTransport carries on a stream each.
	StreamLanes = laneEvents + 1
	// LaneDatagram is the lane that may lose, repeat and reorder its batches.
	LaneDatagram = StreamLanes
	// LaneControl carries the greetings and the close, none of which waits for another lane.
	LaneControl = LaneDatagram + 1
)

// A frame's type is a lane, or one of these.
const (
	typeAck       = 0x30
	typeHello     = 0x31
	typeWelcome   = 0x32
	typeClose     = 0x33
	typeExtension = 0x40 // 0x40 to 0x7f are skipped, so that later versions can add frames
	flagAckNow    = 0x80 // on a batch: the sender wants its ack without delay
)

const (
	// MaxFrame bounds a frame's body.
	MaxFrame = 16383
	// MaxOutput bounds what one Poll returns, and so a WebSocket message.
	MaxOutput = 128 << 10
	// frameHeader is the most that a frame's type and length take.
	frameHeader = 3
	// maxVarint keeps every number exact in JavaScript.
	maxVarint = 1<<49 - 1
)

func malformed(format string, args ...any) *session.CloseError {
	return &session.CloseError{Code: session.CodeProtocol, Reason: fmt.Sprintf(format, args...)}
}

func appendFrame(b []byte, typ byte, body []byte) []byte {
	b = binary.AppendUvarint(append(b, typ), uint64(len(body)))
	return append(b, body...)
}

// FrameSize returns the size of the frame that b starts with, which may be more
// than len(b), or 0 if b ends within its header.
func FrameSize(b []byte) (int, error) {
	switch {
	case len(b) < 2:
		return 0, nil
	case b[1] < 0x80:
		return 2 + int(b[1]), nil
	case len(b) < 3:
		return 0, nil
	case b[2] < 0x80:
		return 3 + (int(b[1]&0x7f) | int(b[2])<<7), nil
	}
	return 0, malformed("a frame is longer than %d bytes", MaxFrame)
}

// SplitFrame cuts the first frame, header included, off b.
func SplitFrame(b []byte) (frame, rest []byte, err error) {
	size, err := FrameSize(b)
	if err != nil {
		return nil, nil, err
	}
	if size == 0 || size > len(b) {
		return nil, nil, malformed("a frame is cut short")
	}
	return b[:size], b[size:], nil
}

// LaneOf returns the lane on which a frame would travel alone.
func LaneOf(frame []byte) int {
	switch typ := int(frame[0] &^ flagAckNow); {
	case typ <= LaneDatagram:
		return typ
	case typ == typeAck:
		return LaneDatagram
	}
	return LaneControl
}

func frameBody(frame []byte) []byte {
	return frame[2+frame[1]>>7:]
}

// reader decodes a frame's body. After a failure every read returns zero, so a
// caller checks bad once, before it acts on what it has read.
type reader struct {
	b   []byte
	bad bool
}

func (r *reader) fail() { r.b, r.bad = nil, true }

func (r *reader) byte() byte {
	if len(r.b) == 0 {
		r.fail()
		return 0
	}
	v := r.b[0]
	r.b = r.b[1:]
	return v
}

// varint reads a number that may not exceed limit.
func (r *reader) varint(limit int64) int64 {
	v, n := binary.Uvarint(r.b)
	if n <= 0 || n > 7 || v > uint64(limit) {
		r.fail()
		return 0
	}
	r.b = r.b[n:]
	return int64(v)
}

// take reads n bytes, or as many as are left.
func (r *reader) take(n int) []byte {
	n = min(n, len(r.b))
	v := r.b[:n:n]
	r.b = r.b[n:]
	return v
}

func appendVarint(b []byte, v int64) []byte { return binary.AppendUvarint(b, uint64(v)) }

func zigzag(v int64) int64 { return v<<1 ^ v>>63 }

func unzigzag(v int64) int64 { return v>>1 ^ -(v & 1) }
