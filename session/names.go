package session

import (
	"fmt"
	"slices"
	"strings"
)

func name(names []string, i int) string {
	if i < 0 || i >= len(names) {
		return "invalid"
	}
	return names[i]
}

func parse[T ~int8 | ~uint8](into *T, first T, what string, names []string, text []byte) error {
	i := slices.Index(names, string(text))
	if i < 0 {
		return fmt.Errorf("%w: %s %q is not one of %s", ErrOptions, what, text, strings.Join(names, ", "))
	}
	*into = first + T(i)
	return nil
}
