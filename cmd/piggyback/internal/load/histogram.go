package load

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// precision is how many of a value's leading bits its bucket keeps, after the first.
const precision = 7

// histogram counts microseconds to within 1%, in constant memory.
type histogram struct {
	buckets [(64 - precision) << precision]atomic.Uint64
}

func (h *histogram) add(d time.Duration) {
	n := uint64(max(d.Microseconds(), 0))
	shift := max(bits.Len64(n)-precision-1, 0)
	h.buckets[shift<<precision+int(n>>shift)].Add(1)
}

// quantile returns the least value that the share q of all do not exceed, in milliseconds.
func (h *histogram) quantile(q float64) float64 {
	var total uint64
	for i := range h.buckets {
		total += h.buckets[i].Load()
	}
	remaining := int64(math.Ceil(q * float64(total)))
	for i := range h.buckets {
		if remaining -= int64(h.buckets[i].Load()); remaining <= 0 {
			shift := max(i>>precision-1, 0)
			return float64(uint64(i-shift<<precision)<<shift) / 1000
		}
	}
	return 0
}

// Percentiles are in milliseconds.
type Percentiles struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

func (h *histogram) percentiles() Percentiles {
	return Percentiles{h.quantile(0.5), h.quantile(0.9), h.quantile(0.99), h.quantile(0.999), h.quantile(1)}
}
