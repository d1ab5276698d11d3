package protocol

import "container/heap"

// keyState is what a receiver knows of a key.
type keyState struct {
	next    int64 // the lowest datagram batch that may still change it
	removed bool
	listed  bool // it has a tombstone, and never more than one
}

// keyTable keeps a receiver's Latest keys from going backwards.
type keyTable struct {
	states  map[keyID]keyState
	removed tombstones
	floor   int64
}

// set records a value that voids all batches before next, and reports whether
// it is news. A value from a stream is always its key's newest.
func (t *keyTable) set(id keyID, next int64, removed, fromStream bool) bool {
	old, known := t.states[id]
	if known && !fromStream && next <= old.next {
		return false
	}
	if t.states == nil {
		t.states = make(map[keyID]keyState)
	}
	t.states[id] = keyState{next: next, removed: removed, listed: old.listed || removed}
	if removed && !old.listed {
		heap.Push(&t.removed, tombstone{id, next})
	}
	return !removed || !old.removed
}

// forget frees the removed keys that no batch from floor on can predate.
func (t *keyTable) forget(floor int64) {
	t.floor = floor
	for len(t.removed) > 0 && t.removed[0].next <= floor {
		id := t.removed[0].id
		switch state := t.states[id]; {
		case !state.removed:
			t.states[id] = keyState{next: state.next}
		case state.next <= floor:
			delete(t.states, id)
		default: // removed again since
			t.removed[0].next = state.next
			heap.Fix(&t.removed, 0)
			continue
		}
		heap.Pop(&t.removed)
	}
}

// tombstone says from which floor on to look at a removed key.
type tombstone struct {
	id   keyID
	next int64
}

// tombstones is a heap, so that a rise of the floor costs only what it frees.
type tombstones []tombstone

func (h tombstones) Len() int           { return len(h) }
func (h tombstones) Less(i, j int) bool { return h[i].next < h[j].next }
func (h tombstones) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *tombstones) Push(x any)        { *h = append(*h, x.(tombstone)) }

// Pop returns nothing, which spares an allocation.
func (h *tombstones) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
