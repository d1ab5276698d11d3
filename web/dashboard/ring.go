package dashboard

// ring keeps the last limit values, numbered from 0 in the order of their coming.
// It grows as it fills, and then allocates no more.
type ring[T any] struct {
	limit  int
	values []T
	head   int // the oldest, once full
	total  int64
}

// add returns the place for a new value. It may still hold an old one.
func (r *ring[T]) add() *T {
	r.total++
	if n := len(r.values); n < r.limit {
		if n == cap(r.values) {
			r.values = append(make([]T, 0, min(max(4*n, 4), r.limit)), r.values...)
		}
		r.values = r.values[:n+1]
		return &r.values[n]
	}
	place := &r.values[r.head]
	if r.head++; r.head == r.limit {
		r.head = 0
	}
	return place
}

// first returns the number of the oldest value.
func (r *ring[T]) first() int64 { return r.total - int64(len(r.values)) }

// at returns a value by its number, or nil if the ring does not hold it.
func (r *ring[T]) at(number int64) *T {
	if number < r.first() || number >= r.total {
		return nil
	}
	return &r.values[(r.head+int(number-r.first()))%len(r.values)]
}

// all returns a copy of the values, oldest first.
func (r *ring[T]) all() []T {
	return append(append(make([]T, 0, len(r.values)), r.values[r.head:]...), r.values[:r.head]...)
}
