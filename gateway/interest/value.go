package interest

import (
	"encoding/binary"
	"errors"
)

// The first byte of an entity's value says what follows.
const (
	stateOnly = 0 // the state
	described = 1 // the description's length in two bytes, low one first; the description; the state
)

func appendState(b, state []byte) []byte { return append(append(b, stateOnly), state...) }

func appendDescribed(b, description, state []byte) []byte {
	b = binary.LittleEndian.AppendUint16(append(b, described), uint16(len(description)))
	return append(append(b, description...), state...)
}

// Decode splits the data of a message on a world's channel, other than a removal.
// The description is nil if the one that the client has for this key still holds.
// Both results share data's memory.
func Decode(data []byte) (description, state []byte, err error) {
	if len(data) >= 1 && data[0] == stateOnly {
		return nil, data[1:], nil
	}
	if len(data) >= 3 && data[0] == described {
		if end := 3 + int(binary.LittleEndian.Uint16(data[1:])); end <= len(data) {
			return data[3:end:end], data[end:], nil
		}
	}
	return nil, nil, errors.New("interest: the data is not an entity's value")
}
