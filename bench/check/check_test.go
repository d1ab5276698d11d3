package check

import (
	"math"
	"testing"
)

const ms = 1_000_000

func TestValueSurvivesEncoding(t *testing.T) {
	want := Value{Room: 7, Part: 2, Key: 300, Number: 1 << 20, Made: 1 << 60}
	if got, err := Parse(want.Append(nil)); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Parse(make([]byte, Size-1)); err == nil {
		t.Error("a short message passed")
	}
}

func TestSequenceRefusesGapsAndRepeats(t *testing.T) {
	for second, ok := range map[uint32]bool{1: false, 2: true, 3: false} {
		var s Sequence
		_ = s.Receive(Value{Number: 1}, 0)
		if err := s.Receive(Value{Number: second}, 0); (err == nil) != ok {
			t.Errorf("1, then %d: %v", second, err)
		}
	}
}

func TestKeyTellsNewsFromRepeatsAndRefusesOldValues(t *testing.T) {
	var k Key
	first, _ := k.Receive(Value{Number: 5}, 0)
	again, _ := k.Receive(Value{Number: 5}, 0)
	if _, err := k.Receive(Value{Number: 4}, 0); !first || again || err == nil {
		t.Errorf("got %v, %v, %v", first, again, err)
	}
}

// Values are made every 50 ms and take 50 ms, so age runs from 50 to 100 ms. With
// one in 20 lost, 5% of the time lies evenly between 100 and 150.
func TestAgeMatchesTheArithmetic(t *testing.T) {
	k := Key{Ages: &Ages{From: 1000 * ms, To: 11_000 * ms}, SampleAt: 1000*ms + SampleEvery/2}
	for n := range int64(240) {
		if n%20 != 10 {
			_, _ = k.Receive(Value{Number: uint32(n + 1), Made: n * 50 * ms}, (n+1)*50*ms)
		}
	}
	for p, want := range map[float64]float64{50: 76, 99: 140} {
		if got := k.Ages.Percentile(p); math.Abs(got-want) > 2.5 {
			t.Errorf("p%v is %v, not about %v", p, got, want)
		}
	}
}

func TestAKeyThatStopsComingAgesOn(t *testing.T) {
	k := Key{Ages: &Ages{To: 1000 * ms}}
	k.SampleUntil(5000 * ms)
	if got := k.Ages.Percentile(100); got != 995 {
		t.Errorf("the oldest sample is %v ms", got)
	}
}
