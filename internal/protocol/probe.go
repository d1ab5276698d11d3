package protocol

const (
	// ackDelay is how long an ack waits for a batch to ride on.
	ackDelay = 250
	// quietAfter is the pause after which a sender of Latest values checks that
	// the last ones arrived. While it keeps sending, a gap shows a loss.
	quietAfter = 120
	// clockInterval is how often a client that sends nothing measures the clock.
	clockInterval = 10_000
	maxProbeGap   = 500
	// heartbeatGrid makes sessions' heartbeats fall together, and share the cost of waking the process.
	heartbeatGrid = 16
)

// prober decides when to send a probe: an empty datagram batch that asks for an
// ack at once. Probes find lost tails and lost acks, and serve as heartbeats.
type prober struct {
	everAttached bool
	sentAt       int64 // the last batch
	askedAt      int64 // the last batch that asked for an ack, if none has come since
	asked        bool
	watching     bool // Latest values or receipts have gone since the last ask
	unanswered   int
	measureAt    int64

	// The peer frees removed keys once it has heard a floor above their batch.
	floorWanted, floorHeard int64
}

func (p *prober) restart(now int64) {
	p.everAttached, p.asked, p.watching, p.unanswered = true, false, false, 0
	p.sentAt, p.measureAt = now, now
}

func (p *prober) sent(now int64, asked, watched bool) {
	p.sentAt = now
	p.watching = !asked && (p.watching || watched)
	if asked && !p.asked {
		p.asked, p.askedAt = true, now
	}
}

func (e *Endpoint) probeAt() int64 {
	p := &e.prober
	patience := e.clock.patience()
	switch {
	case p.asked:
		return p.askedAt + min(patience<<min(p.unanswered, 4), max(patience, maxProbeGap))
	case e.busy != 0 && (!e.pacer.open() || e.closing.why != nil):
		return p.sentAt + patience
	case p.watching && e.busy&(1<<LaneDatagram) != 0:
		return min(p.measureAt, p.sentAt+quietAfter)
	case e.busy != 0 || p.floorHeard < p.floorWanted || e.starved():
		return min(p.measureAt, p.sentAt+ackDelay+patience)
	}
	return p.measureAt
}

func (e *Endpoint) sendProbe(now int64, out *Output) {
	if e.prober.asked {
		e.prober.unanswered++
	}
	e.prober.asked = false
	b := e.newBatch(LaneDatagram).batch
	b.urgent = true
	e.sendDatagram(now, b, out)
}

// measured postpones the next heartbeat. The gateway's are frequent enough to
// keep both ends from finding the connection silent.
func (e *Endpoint) measured(now int64) {
	if e.cfg.Gateway {
		e.prober.measureAt = ((now+e.cfg.SilenceTimeout*2/5)/heartbeatGrid + 1) * heartbeatGrid
	} else {
		e.prober.measureAt = now + clockInterval
	}
}

// stallAt returns when a lane will have gone too long without progress.
func (e *Endpoint) stallAt() int64 {
	at := int64(Never)
	for i := range each(e.busy) {
		if l := e.lanes[i]; l.head != l.unsent {
			at = min(at, l.progressAt+e.cfg.StallTimeout)
		}
	}
	return at
}
