package transport

import (
	"sync"

	"github.com/piggyback/piggyback/internal/protocol"
)

var outputs = sync.Pool{New: func() any { return new(protocol.Output) }}

// writers serves the links that have something due. A goroutine for each would
// grow a new stack for every flush. Here one goes from link to link, but never
// starts a write without a relief on its way, which runs as soon as a core is free
// or the write blocks. So a blocked write holds up no other link.
type writers struct {
	mu         sync.Mutex
	head, tail *link
	relieved   bool   // a goroutine has been started, and has yet to take a link
	run        func() // work, bound once so that starting it allocates nothing
}

func (w *writers) add(l *link) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.head == nil {
		w.head = l
	} else {
		w.tail.nextDue = l
	}
	w.tail = l
	w.relieve()
}

func (w *writers) relieve() {
	if w.run == nil {
		w.run = w.work
	}
	if w.head != nil && !w.relieved {
		w.relieved = true
		go w.run()
	}
}

func (w *writers) work() {
	out := outputs.Get().(*protocol.Output)
	defer outputs.Put(out)
	for l := w.take(true); l != nil; l = w.take(false) {
		l.write(out)
	}
}

func (w *writers) take(first bool) *link {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.relieved = w.relieved && !first
	l := w.head
	if l != nil {
		if w.head, l.nextDue = l.nextDue, nil; w.head == nil {
			w.tail = nil
		}
	}
	w.relieve()
	return l
}
