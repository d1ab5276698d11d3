package interest

import (
	"sync/atomic"

	"github.com/piggyback/piggyback/session"
)

// proof gathers the receipts of the values that carried one description to one
// client. Receipts come on the session's goroutine, hence the atomics.
//
// A new description, and each return into view, takes a new proof, so that a late
// receipt for an earlier one vouches for nothing.
type proof struct {
	arrived atomic.Bool
	pending atomic.Int32
	receipt func(session.Outcome)
}

// proofPool reuses a proof, and its closure, once no receipt can reach it.
type proofPool struct{ free, retired []*proof }

func (pool *proofPool) get() *proof {
	if last := len(pool.free) - 1; last >= 0 {
		p := pool.free[last]
		pool.free = pool.free[:last]
		p.arrived.Store(false)
		return p
	}
	p := new(proof)
	p.receipt = func(o session.Outcome) {
		if o == session.Acknowledged {
			p.arrived.Store(true)
		}
		p.pending.Add(-1)
	}
	return p
}

func (pool *proofPool) retire(p *proof) {
	if p != nil {
		pool.retired = append(pool.retired, p)
	}
}

func (pool *proofPool) reclaim() {
	waiting := pool.retired[:0]
	for _, p := range pool.retired {
		if p.pending.Load() == 0 {
			pool.free = append(pool.free, p)
		} else {
			waiting = append(waiting, p)
		}
	}
	pool.retired = waiting
}
