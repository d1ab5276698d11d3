package protocol

const (
	// targetDelay is how long, in milliseconds, data may queue along the path.
	targetDelay   = 50
	initialWindow = 16 << 10
	minWindow     = 3 << 10
	maxWindow     = 2 << 20
	// maxBatches bounds the memory that tiny unacknowledged batches can hold.
	maxBatches = 4096
	// epochLength is how often the path's own delay is measured afresh.
	epochLength = 4000
)

// pacer bounds the bytes in flight, so that a backlog stays in the send buffer,
// where it can be reordered and replaced. It heeds delay and ignores loss: a
// radio link loses packets without being full, and the transport's congestion
// control turns real overload into delay.
type pacer struct {
	window, inFlight, batches int
	sinceAsk                  int
	resolved                  int64 // all the bytes that have left the path
	limitedAt                 int64

	// A round lasts a round trip. It holds the least delay and the largest window
	// that its samples gave.
	roundAt, roundDelay     int64
	roundWindow, roundCount int

	// The path's own delay is the least RTT of this epoch and the last.
	epochAt, least, lastLeast int64
	epochWindow               int
	// draining halves the window for a round, so that an epoch sees no queue of ours.
	draining bool
}

func newPacer(now int64) pacer {
	return pacer{
		window: initialWindow, limitedAt: now - epochLength,
		roundAt: now, roundDelay: Never, epochAt: now, least: Never, lastLeast: Never,
	}
}

func (p *pacer) limit() int {
	if p.draining {
		return p.window / 2
	}
	return p.window
}

func (p *pacer) open() bool { return p.inFlight < p.limit() && p.batches < maxBatches }

// sent counts a batch, and reports whether the window needs its ack soon.
func (p *pacer) sent(weight int) bool {
	p.inFlight += weight
	p.batches++
	p.sinceAsk += weight
	if p.open() && (p.inFlight < p.limit()*3/4 || p.sinceAsk < p.limit()/8) {
		return false
	}
	p.sinceAsk = 0
	return true
}

// release takes a batch off the path, once.
func (p *pacer) release(b *batch) {
	p.inFlight -= b.weight
	b.weight = 0
}

// sample takes the RTT of a batch, and the bytes that left the path meanwhile.
func (p *pacer) sample(now, sentAt, rtt, flight int64) {
	p.least = min(p.least, rtt)
	base := min(p.least, p.lastLeast)
	delay := rtt - base
	// The window that would have met the target, or twice a flight that met no queue.
	fit := 2 * flight
	if delay > targetDelay/4 {
		fit = min(fit, flight*(base+targetDelay)/rtt)
	}
	window := int(min(max(fit, minWindow), maxWindow))
	p.window = max(p.window, window)
	p.epochWindow = max(p.epochWindow, window)
	p.roundWindow = max(p.roundWindow, window)
	p.roundDelay = min(p.roundDelay, delay)
	p.roundCount++

	// One late sample is jitter. A round in which all were late is a queue.
	if sentAt < p.roundAt || p.roundCount < 3 {
		return
	}
	if p.roundDelay > targetDelay {
		p.window = p.roundWindow
	}
	p.roundAt, p.roundDelay, p.roundWindow, p.roundCount, p.draining = now, Never, 0, 0, false
	if now-p.epochAt >= epochLength {
		// A window that has not been used says nothing of the path as it is now.
		p.window = min(p.window, max(p.epochWindow, initialWindow))
		p.draining = now-p.limitedAt < epochLength/4
		p.epochAt, p.lastLeast, p.least, p.epochWindow = now, p.least, Never, 0
	}
}
