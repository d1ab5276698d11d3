// Package channels reads the list that says which messages go to a backend.
package channels

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/piggyback/piggyback/session"
)

// Set has a bit for each channel of each delivery.
type Set [session.Latest + 1]uint32

// Has reports whether a message that arrives so is in the set.
func (s Set) Has(delivery session.Delivery, channel int) bool { return s[delivery]>>channel&1 != 0 }

// Parse reads "all", "none", or items such as "3", "4-7", "latest" and "ordered:0-1",
// with commas between them.
func Parse(list string) (s Set, err error) {
	if list == "none" {
		return s, nil
	}
	for item := range strings.SplitSeq(list, ",") {
		if err := s.add(strings.TrimSpace(item)); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *Set) add(item string) (err error) {
	name, numbers, both := strings.Cut(item, ":")
	var delivery session.Delivery
	named := delivery.UnmarshalText([]byte(name)) == nil
	mask := uint32(math.MaxUint32)
	switch {
	case item == "all" || named && !both:
	case !named:
		mask, err = span(item, item)
	case delivery == session.Reliable || delivery == session.Unreliable:
		return fmt.Errorf("%s has no channels, so name it alone", name)
	default:
		mask, err = span(numbers, item)
	}
	for d := range session.Latest + 1 {
		if !named || set(d) == set(delivery) {
			s[d] |= mask
		}
	}
	return err
}

// set maps the two deliveries that share their channels to one.
func set(d session.Delivery) session.Delivery {
	if d == session.ReliableSequenced {
		return session.Sequenced
	}
	return d
}

func span(numbers, item string) (uint32, error) {
	low, high, ranged := strings.Cut(numbers, "-")
	if !ranged {
		high = low
	}
	first, err1 := strconv.ParseUint(low, 10, 5)
	last, err2 := strconv.ParseUint(high, 10, 5)
	if err1 != nil || err2 != nil || first > last {
		return 0, fmt.Errorf("%q is not all, none, a delivery, or channels from 0 to 31 as in 3, 4-7 or ordered:0-1", item)
	}
	return uint32(1<<(last+1) - 1<<first), nil
}
