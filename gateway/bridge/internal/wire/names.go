// Package wire reads and writes what the bridge exchanges over NATS.
package wire

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// MaxRoom is the length of the longest room name, in bytes.
const MaxRoom = 128

var prefixPattern = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// CheckPrefix reports whether subjects can start with prefix.
func CheckPrefix(prefix string) error {
	if len(prefix) > 128 || !prefixPattern.MatchString(prefix) {
		return fmt.Errorf("the subject prefix %q is not up to 128 letters, digits, - and _, in parts joined by dots", prefix)
	}
	return nil
}

// CheckRoom reports whether name can be a room's.
func CheckRoom(name string) error {
	switch {
	case name == "":
		return errors.New("the room's name is empty")
	case len(name) > MaxRoom:
		return fmt.Errorf("the room's name has %d bytes, and the limit is %d", len(name), MaxRoom)
	case !utf8.ValidString(name):
		return errors.New("the room's name is not UTF-8")
	}
	return nil
}

// RoomToken returns a room's name as one token of a subject. No two names share one.
func RoomToken(name string) string {
	var token strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
			token.WriteByte(c)
		} else {
			fmt.Fprintf(&token, "%%%02X", c)
		}
	}
	return token.String()
}
