package feed

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/piggyback/piggyback/bench/check"
	"github.com/piggyback/piggyback/bench/contender"
	"github.com/piggyback/piggyback/bench/trial"
)

// receiver checks what one session gets.
type receiver struct {
	work *Work
	room int

	mu       sync.Mutex
	window   trial.Window
	sequence check.Sequence
	keys     [contender.Classes][]check.Key
	// all counts every message, and news those of the measured steps that were no repeats.
	all, repeats, news int
	err                error
}

func (r *receiver) begin(w trial.Window) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.window = w
	ages := func() *check.Ages {
		if !r.work.Ages {
			return nil
		}
		return &check.Ages{From: w.From.UnixNano(), To: w.To.UnixNano()}
	}
	r.sequence.Ages = ages()
	for _, p := range r.work.Parts {
		if p.Class == contender.Ordered {
			continue
		}
		for range p.Count {
			// Samples in step with the ticks would see only some of the ages.
			key := check.Key{Ages: ages(), SampleAt: w.From.UnixNano() + rand.Int64N(check.SampleEvery)}
			key.Held.Made = w.Start.UnixNano()
			r.keys[p.Class] = append(r.keys[p.Class], key)
		}
	}
}

func (r *receiver) receive(data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = cmp.Or(r.err, r.take(data))
}

func (r *receiver) take(data []byte) error {
	v, err := check.Parse(data)
	if err != nil {
		return err
	}
	if int(v.Room) != r.room || int(v.Part) >= len(r.work.Parts) || int(v.Key) >= r.work.Parts[v.Part].Count {
		return fmt.Errorf("room %d got %+v", r.room, v)
	}
	now, news := int64(0), true
	if r.work.Ages {
		now = time.Now().UnixNano()
	}
	if class := r.work.Parts[v.Part].Class; class == contender.Ordered {
		err = r.sequence.Receive(v, now)
	} else {
		news, err = r.keys[class][v.Key].Receive(v, now)
	}
	if r.all++; !news {
		r.repeats++
	} else if v.Made >= r.window.From.UnixNano() {
		r.news++
	}
	return err
}

// missing says what has yet to come: an ordered message, or a key's last value.
func (r *receiver) missing() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.work.Parts {
		last := p.sent(r.window.Steps())
		if p.Class == contender.Ordered && int(r.sequence.Received) != last*p.Count {
			return fmt.Errorf("%d of %d ordered messages came", r.sequence.Received, last*p.Count)
		}
		for i, key := range r.keys[p.Class] {
			if int(key.Held.Number) != last {
				return fmt.Errorf("key %d ended on value %d of %d", i, key.Held.Number, last)
			}
		}
	}
	return nil
}

// ages returns a part's samples, one set for each key. The lock is held.
func (r *receiver) ages(p Part, now int64) (sets []*check.Ages) {
	if p.Class == contender.Ordered {
		for n := int(r.sequence.Received); n < p.sent(r.window.Steps())*p.Count; n++ {
			r.sequence.Missing(r.window.At(n/p.Count*p.Every).UnixNano(), now)
		}
		return []*check.Ages{r.sequence.Ages}
	}
	for i := range r.keys[p.Class] {
		key := &r.keys[p.Class][i]
		key.SampleUntil(now)
		sets = append(sets, key.Ages)
	}
	return sets
}
