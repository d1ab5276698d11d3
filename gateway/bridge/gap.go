package bridge

import (
	"sync/atomic"
	"time"

	"github.com/piggyback/piggyback/session"
)

// gapReason says where reliable traffic may have been lost. Clients rely on these words.
type gapReason string

const (
	gapFromPeers       gapReason = "from-peers"
	gapToPeers         gapReason = "to-peers"
	gapFromBackend     gapReason = "from-backend"
	gapToBackend       gapReason = "to-backend"
	gapBackendAbsent   gapReason = "backend-absent"
	gapBackendRestored gapReason = "backend-restored"
	gapRefused         gapReason = "refused"
	gapNoRoom          gapReason = "no-room"
)

func newGapCounters() map[gapReason]*atomic.Uint64 {
	return map[gapReason]*atomic.Uint64{
		gapFromPeers: {}, gapToPeers: {}, gapFromBackend: {}, gapToBackend: {},
		gapBackendAbsent: {}, gapBackendRestored: {}, gapRefused: {}, gapNoRoom: {},
	}
}

// gap tells the client of a loss. Others of the same reason within a heartbeat are
// told as one, after it.
func (m *member) gap(reason gapReason) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gaps == nil {
		m.gaps = make(map[gapReason]bool)
	}
	_, recent := m.gaps[reason]
	if m.gaps[reason] = recent; recent {
		return
	}
	m.bridge.gaps[reason].Add(1)
	m.notify(session.Event{Type: session.EventGap, Reason: string(reason)})
	time.AfterFunc(m.bridge.cfg.Heartbeat, func() {
		m.mu.Lock()
		owed := m.gaps[reason]
		delete(m.gaps, reason)
		m.mu.Unlock()
		if owed && m.bridge.stillTrue(reason) {
			m.gap(reason)
		}
	})
}

// stillTrue keeps stale news of the backend from being the last that a client hears.
func (b *Bridge) stillTrue(reason gapReason) bool {
	if reason != gapBackendAbsent && reason != gapBackendRestored {
		return true
	}
	return (b.backend.arrival() != nil) == (reason == gapBackendAbsent)
}
