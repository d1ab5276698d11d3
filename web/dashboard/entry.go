package dashboard

import (
	"cmp"
	"container/list"
	"errors"
	"net/netip"
	"sync"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/session"
)

const (
	keptEvents = 32
	maxText    = 200 // runes of a text that a client may have chosen
)

// who is the part of a session that never changes.
type who struct {
	id, identity, path string
	addr               netip.Addr
	opened             instant
	serial             int64
}

func (w *who) name() string { return cmp.Or(w.identity, "anonymous") }

// event is a step in a session's life.
type event struct {
	at   instant
	kind string
	// detail is a transport, a cause or a simulated link.
	detail string
}

// The kinds of event.
const (
	eventConnected = "connected"
	eventSuspended = "suspended"
	eventResumed   = "resumed"
	eventClosed    = "closed"
	eventSimulated = "simulated"
)

// ending is what is left of a closed session.
type ending struct {
	at        instant
	why       session.CloseError
	stats     session.Stats
	simulated session.Link
}

// entry is what the dashboard knows of one session.
type entry struct {
	who

	// The registry's lock guards these.
	place  *list.Element
	viewed instant

	mu       sync.Mutex
	session  *gateway.Session // nil once closed, which frees the game's data
	ending   *ending
	recorder *recorder // nil unless recorded
	events   ring[event]
}

func (e *entry) parts() (*gateway.Session, *ending, *recorder) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.session, e.ending, e.recorder
}

// status returns the session's present state, or its last.
func (e *entry) status() (session.Stats, session.Link, *ending) {
	s, end, _ := e.parts()
	if end != nil {
		return end.stats, end.simulated, end
	}
	return s.Stats(), s.Simulated(), nil
}

func (e *entry) note(at instant, kind, detail string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	*e.events.add() = event{at, kind, clip(detail)}
}

func (e *entry) life() []event {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.events.all()
}

// record makes r the open session's recorder. Nil forgets its history.
func (e *entry) record(r *recorder) {
	e.mu.Lock()
	s := e.session
	e.recorder = r
	e.mu.Unlock()
	if r == nil {
		s.Trace(nil)
		return
	}
	s.Trace(r)
	stats := s.Stats()
	r.read(&stats)
}

func (e *entry) end(at instant, s *gateway.Session, err error) {
	end := &ending{at: at, stats: s.Stats(), simulated: s.Simulated()}
	if why, ok := errors.AsType[*session.CloseError](err); ok {
		end.why = *why
	}
	s.Trace(nil)
	e.note(at, eventClosed, end.why.Code.String())
	e.mu.Lock()
	defer e.mu.Unlock()
	e.session, e.ending = nil, end
}

func clip(text string) string {
	runes := 0
	for i := range text {
		if runes++; runes > maxText {
			return text[:i] + "…"
		}
	}
	return text
}
