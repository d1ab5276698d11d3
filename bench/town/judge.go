package town

import "github.com/piggyback/piggyback/bench/trial"

// staleShare replays the town beside what the players got. A player's tick is
// stale unless, when the next one is due, the player holds this step's state of
// every entity in view, and shows none there that is elsewhere by now.
func staleShare(m *model, w trial.Window, players []*player) float64 {
	held := make([]map[uint32]state, len(players))
	for i := range held {
		held[i] = make(map[uint32]state)
	}
	stale, ticks := 0, 0
	for n := range w.Steps() {
		m.step(n)
		for i, p := range players {
			p.replayUntil(w.At(n+1).UnixNano(), held[i])
			if w.At(n).Before(w.From) {
				continue
			}
			if ticks++; !upToDate(m, p.number, held[i]) {
				stale++
			}
		}
	}
	return float64(stale) / float64(ticks)
}

func (p *player) replayUntil(deadline int64, held map[uint32]state) {
	for ; len(p.arrivals) > 0 && p.arrivals[0].at < deadline; p.arrivals = p.arrivals[1:] {
		if a := p.arrivals[0]; a.removed {
			delete(held, a.entity)
		} else {
			held[a.entity] = a.state
		}
	}
}

func upToDate(m *model, player int, held map[uint32]state) bool {
	view := m.walkers[player].view()
	for id, e := range m.walkers {
		if view.Contains(e.at()) && held[uint32(id)] != e.state {
			return false
		}
	}
	for id, s := range held {
		if view.Contains(s.at()) && s != m.walkers[id].state {
			return false
		}
	}
	return true
}
