package dashboard

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/piggyback/piggyback/session"
)

// The timeline is an SVG in which x is in milliseconds and y in pixels. It has a
// lane for each priority, and one for the link. The style sheet has the same heights.
const (
	laneHeight     = 40
	linkLane       = len(priorities)
	timelineHeight = (linkLane + 1) * laneHeight
	// overhang is drawn left of the window, for the script to slide in from.
	overhang = time.Second
)

// timeline holds SVG paths: one for each kind of mark, however many flushes there are.
type timeline struct {
	from, to instant
	lanes    [len(priorities)]lanePaths
	// rides join the messages that made a flush leave to those that rode along.
	rides                       outline
	limited, suspended, resends outline
	unrecorded, picked          outline
}

// lanePaths draws each wait as a wedge that grows until its flush.
type lanePaths struct {
	waits, waiting, departures, riders outline
	last                               instant // its latest departure
}

type outline struct{ strings.Builder }

func (p *outline) add(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (v *sessionView) timeline() *timeline {
	width := time.Duration(v.query.seconds) * time.Second
	t := &timeline{to: v.at}
	picked := v.picked()
	if picked != nil && v.at.since(picked.at) > width {
		t.to = picked.at.minus(-width / 4)
	}
	t.from = t.to.minus(width)
	if picked != nil {
		t.picked.add("M%d,0V%d", t.x(picked.at), timelineHeight)
	}
	t.band(&t.unrecorded, 0, v.start(), 0, timelineHeight)
	for i := range v.flushes {
		t.drawFlush(&v.flushes[i])
	}
	for r, q := range v.stats.Queues {
		if q.Messages > 0 {
			t.wedge(&t.lanes[r].waiting, r, v.at, q.Oldest, q.Bytes)
		}
	}
	t.drawLink(v.snapshot)
	return t
}

func (t *timeline) x(at instant) int64 { return int64(at - t.from) }

func (t *timeline) left() instant { return t.from.minus(overhang) }

func floor(lane int) int { return (lane+1)*laneHeight - 4 }

// fill is how full a lane looks with so many bytes, from 0 to 1. The scale is
// logarithmic, and ends at the default Tuning.FlushBytes.
func fill(bytes int) float64 { return min(math.Log2(float64(bytes)+2)/16, 1) }

func markHeight(bytes int) int { return 4 + int(fill(bytes)*(laneHeight-10)) }

func (t *timeline) drawFlush(f *flush) {
	if f.at < t.left() {
		return
	}
	x, lowestRider := t.x(f.at), -1
	if f.cause == session.CauseResend {
		t.resends.add("M%d,%dv-16", x, floor(linkLane)-8)
		return
	}
	for _, l := range f.loads {
		if l.messages == 0 {
			continue
		}
		r, height := rank(l.queued), markHeight(int(l.bytes))
		if l.queued != l.priority { // it waited in one lane, and left in another
			t.lanes[rank(l.priority)].departures.add("M%d,%dv%d", x, floor(rank(l.priority)), -height)
		}
		lane := &t.lanes[r]
		t.wedge(&lane.waits, r, f.at, l.waited.duration(), int(l.bytes))
		if lane.departures.add("M%d,%dv%d", x, floor(r), -height); f.rode(l.queued) {
			lane.riders.add("M%d,%dh0", x, floor(r)-height)
			if f.at-lane.last > (t.to-t.from)/80 { // closer lines would only make a haze
				lowestRider = max(lowestRider, floor(r)-height)
			}
		}
		lane.last = f.at
	}
	if lowestRider >= 0 {
		t.rides.add("M%d,%dV%d", x, floor(rank(f.priority)), lowestRider)
	}
}

func (t *timeline) wedge(p *outline, lane int, end instant, waited time.Duration, bytes int) {
	if waited == 0 {
		return
	}
	// Browsers misdraw far-off points, so a long wait is cut off outside the window.
	start, height := max(end.minus(waited), t.left()), markHeight(bytes)
	startHeight := height - int(float64(height)*float64(end.since(start))/float64(waited))
	p.add("M%d,%dv%dL%d,%dv%dz", t.x(start), floor(lane), -startHeight, t.x(end), floor(lane)-height, height)
}

func (t *timeline) drawLink(s *snapshot) {
	const top, height = linkLane*laneHeight + 8, laneHeight - 16
	for _, r := range append(s.readings[:len(s.readings):len(s.readings)], readingOf(s.at, &s.stats)) {
		if r.limited {
			t.band(&t.limited, r.at.minus(time.Second), r.at, top, height)
		}
	}
	for from, to := range s.suspensions {
		t.band(&t.suspended, from, to, top, height)
	}
}

func (t *timeline) band(p *outline, from, to instant, top, height int) {
	if from = max(from, t.left()); to >= from {
		p.add("M%d,%dH%dv%dH%dz", t.x(from), top, t.x(to), height, t.x(from))
	}
}

// axis labels the window's fifths, by how long before now they are. Now itself has a name.
func (t *timeline) axis(now instant, name string) (labels [6]string) {
	for i := range labels {
		labels[i] = name
		if ago := now.since(t.from + (t.to-t.from)*instant(i)/5); ago > 0 {
			labels[i] = "−" + amount(ago.Seconds()) + " s"
		}
	}
	return labels
}

// share is an SVG length.
func share(part float64) string { return fmt.Sprintf("%.1f%%", 100*part) }

// queueFill splits a queue's gauge into all that it holds, and the part that is due.
func queueFill(q session.Queue) (all, due float64) {
	if q.Messages == 0 {
		return 0, 0
	}
	return fill(q.Bytes), fill(q.Bytes) * ratio(uint64(q.DueBytes), uint64(q.Bytes))
}
