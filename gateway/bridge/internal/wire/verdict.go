package wire

import (
	"cmp"
	"encoding/json"
	"errors"
)

// Verdict is a backend's answer to a request to authenticate.
type Verdict struct {
	Allow                  bool
	Identity, Room, Reason string
}

// ParseVerdict reads a verdict. Its error quotes nothing, since a backend that
// echoes the request would put a token in it.
func ParseVerdict(body []byte) (v Verdict, err error) {
	if json.Unmarshal(body, &v) != nil {
		return Verdict{}, errors.New(`the backend's answer is not JSON like {"allow":true,"identity":"player-1","room":"lobby"}`)
	}
	v.Reason = cmp.Or(v.Reason, "the backend refused this client")
	return v, nil
}
