package protocol

import "github.com/piggyback/piggyback/session"

// stepKeys are the Latest keys of the last express step, in its order. Many games
// send the same keys in every step. While that lasts, a step's values only replace
// the last step's here, and the keys' items are left alone until recordStep.
type stepKeys struct {
	keys []stepKey
	// cost is the unrecorded values' part of the backlog. Until they are recorded, the
	// values that they replace in the items count too.
	cost int
}

type stepKey struct {
	id    keyID
	item  *item
	value *Shared
	batch *batch // which carries value
}

// repeats reports whether step has the same keys, in the same order.
func (s *stepKeys) repeats(step []*Shared) bool {
	i := 0
	for _, m := range step {
		if m.run.delivery() != session.Latest {
			continue
		}
		if i == len(s.keys) || s.keys[i].id != m.key {
			return false
		}
		i++
	}
	return i == len(s.keys)
}

// findStepKeys makes e.step that of a step, with the buffer empty. It fails unless
// each key comes once, is live, and has no value on a stream.
func (e *Endpoint) findStepKeys(step []*Shared) bool {
	if e.step.repeats(step) {
		return true
	}
	e.forgetStep()
	first := e.buf.nextOrder
	for _, m := range step {
		if m.run.delivery() != session.Latest {
			continue
		}
		it := e.keys[m.key]
		if it == nil || it.removed || it.onStream || it.order >= first {
			e.forgetStep()
			return false
		}
		it.order = e.buf.nextOrder // as the buffer would, and will again after a failure
		e.buf.nextOrder++
		e.step.keys = append(e.step.keys, stepKey{id: m.key, item: it})
	}
	return true
}

// recordStep leaves the keys as setKey and fillDatagram would have. It comes before
// anything that reads a key, or settles a datagram.
func (e *Endpoint) recordStep() {
	if e.step.cost == 0 {
		return
	}
	e.step.cost = 0
	for i := range e.step.keys {
		k := &e.step.keys[i]
		it := k.item
		if it.number >= 0 {
			e.backlog -= it.cost()
		}
		it.data, it.at, it.number, it.again = k.value.Data(), k.value.at, k.batch.number, false
		it.rank, it.flow = rankHigh, flowDatagram+rankHigh
		if k.batch.carried == nil {
			k.batch.carried = make([]carried, 0, k.batch.messages)
		}
		k.batch.carry(it, nil)
		k.value, k.batch = nil, nil
	}
}

// forgetStep comes before anything else changes a key.
func (e *Endpoint) forgetStep() {
	e.recordStep()
	e.step.keys = e.step.keys[:0]
}
