package protocol

// keyState is what a receiver knows of a key.
type keyState struct {
	next    int64 // the lowest datagram batch that may still change it
	removed bool
}

// keyTable keeps a receiver's Latest keys from going backwards.
type keyTable struct {
	states  map[keyID]keyState
	removed map[keyID]struct{} // the keys that forget has to look at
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
		t.states, t.removed = make(map[keyID]keyState), make(map[keyID]struct{})
	}
	t.states[id] = keyState{next: next, removed: removed}
	if removed {
		t.removed[id] = struct{}{}
	} else if old.removed {
		delete(t.removed, id)
	}
	return !removed || !old.removed
}

// forget frees the removed keys that no batch from floor on can predate.
func (t *keyTable) forget(floor int64) {
	t.floor = floor
	for id := range t.removed {
		if t.states[id].next <= floor {
			delete(t.states, id)
			delete(t.removed, id)
		}
	}
}
