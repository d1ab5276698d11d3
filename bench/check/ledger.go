// Package check judges what a client was delivered, and how fresh it was.
package check

import (
	"encoding/binary"
	"fmt"
	"time"
)

// Size is that of an encoded Value.
const Size = 16

// Value is a message that says what it is.
type Value struct {
	Room, Part uint8
	Key        uint16
	// Number counts from 1: a key's values, or all of an ordered part's messages.
	Number uint32
	// Made is the Unix time, in nanoseconds, at which its step began.
	Made int64
}

// Append encodes v.
func (v Value) Append(b []byte) []byte {
	b = binary.BigEndian.AppendUint16(append(b, v.Room, v.Part), v.Key)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(b, v.Number), uint64(v.Made))
}

// Parse decodes a Value.
func Parse(b []byte) (Value, error) {
	if len(b) != Size {
		return Value{}, fmt.Errorf("a message has %d bytes, not %d", len(b), Size)
	}
	return Value{b[0], b[1], binary.BigEndian.Uint16(b[2:]), binary.BigEndian.Uint32(b[4:]), int64(binary.BigEndian.Uint64(b[8:]))}, nil
}

// Sequence follows an ordered channel, whose age is each message's time on its way.
type Sequence struct {
	Received uint32
	Ages     *Ages
}

// Receive fails unless v is the next message.
func (s *Sequence) Receive(v Value, now int64) error {
	if s.Received++; v.Number != s.Received {
		return fmt.Errorf("ordered message %d came where %d was due", v.Number, s.Received)
	}
	s.Ages.event(v.Made, now)
	return nil
}

// Missing counts a message that has not come by now as that old.
func (s *Sequence) Missing(made, now int64) { s.Ages.event(made, now) }

// Key follows a key, whose age is that of the value held at each sampling time.
type Key struct {
	Held Value
	Ages *Ages
	// SampleAt is the next sampling time.
	SampleAt int64
}

// SampleEvery is the time between two samples of a key's age.
const SampleEvery = int64(5 * time.Millisecond)

// Receive reports whether v is news, and fails if it is older than what is held.
func (k *Key) Receive(v Value, now int64) (news bool, err error) {
	if v.Number < k.Held.Number {
		return false, fmt.Errorf("key %d went back from value %d to %d", v.Key, k.Held.Number, v.Number)
	}
	k.SampleUntil(now)
	news, k.Held = v.Number > k.Held.Number, v
	return news, nil
}

// SampleUntil takes the samples that fall before now. Nothing changes between
// arrivals, so this gives what a timer would, without the timer's load and jitter.
func (k *Key) SampleUntil(now int64) {
	for ; k.Ages != nil && k.SampleAt < min(now, k.Ages.To); k.SampleAt += SampleEvery {
		k.Ages.add(k.SampleAt - k.Held.Made)
	}
}
