package protocol

import "github.com/piggyback/piggyback/session"

// runID is what the messages of a run have in common, besides their time: the
// peer, the rank, and the tag that holds the delivery and the channel.
type runID uint64

func (it *item) run() runID {
	return runID(it.from)<<16 | runID(it.rank)<<8 | runID(it.delivery)<<5 | runID(it.channel)
}

func (r runID) from() int64                { return int64(r >> 16) }
func (r runID) rank() uint8                { return uint8(r >> 8) }
func (r runID) tag() uint8                 { return uint8(r) }
func (r runID) delivery() session.Delivery { return session.Delivery(r.tag() >> 5) }

// appendHeader appends what goes between a run's header and the data. version goes
// with a Latest value on a stream.
func (it *item) appendHeader(b, version []byte) []byte {
	size := int64(len(it.data))
	if it.delivery == session.Latest {
		b = append(appendVarint(b, int64(it.key)), version...)
		if !it.removed {
			size++
		}
	}
	return appendVarint(b, size)
}

// encoder appends messages to a batch. Like neighbours share a run.
type encoder struct {
	*batch
	limit  int   // of the body
	offset int64 // from the caller's clock to the session's

	// The open run.
	run      runID
	countAt  int
	count    int
	time     int64
	sequence int64
}

// add appends it, and returns the part of its data that did not fit. Unless cut
// is set it adds all or nothing.
func (c *encoder) add(it *item, cut bool, version []byte) (rest []byte, ok bool) {
	b, run, time := c.body, it.run(), max(it.at+c.offset, 0)
	joins := c.joins(run, time) && (!sequenced(it.delivery) || it.number == c.sequence)
	if !joins {
		b = c.appendRun(run, time, it.number)
	}
	b = it.appendHeader(b, version)
	room := c.limit - len(b)
	if room < len(it.data) && (!cut || room < 1) {
		return nil, false
	}
	if room < len(it.data) {
		rest = it.data[room:]
	}
	c.commit(append(b, it.data[:len(it.data)-len(rest)]...), joins, run, time)
	c.sequence = it.number + 1
	return rest, true
}

// addShared appends all of a message that is not sequenced, or nothing.
func (c *encoder) addShared(m *Shared) bool {
	b, time := c.body, max(m.at+c.offset, 0)
	joins := c.joins(m.run, time)
	if !joins {
		b = c.appendRun(m.run, time, 0)
	}
	if len(b)+len(m.record) > c.limit {
		return false
	}
	c.commit(append(b, m.record...), joins, m.run, time)
	return true
}

func (c *encoder) joins(run runID, time int64) bool {
	return run == c.run && c.count > 0 && c.count < maxRun && time >= c.time && time < c.time+runSpan
}

// appendRun returns the body with a new run's header.
func (c *encoder) appendRun(run runID, time, sequence int64) []byte {
	b := c.body
	b = append(b, run.tag(), run.rank()<<5)
	if run.from() == 0 {
		b = appendVarint(b, zigzag(time-c.time)<<1)
	} else {
		b = appendVarint(appendVarint(b, zigzag(time-c.time)<<1|1), run.from())
	}
	if sequenced(run.delivery()) {
		b = appendVarint(b, sequence)
	}
	return b
}

// commit takes a body that has grown by one message.
func (c *encoder) commit(body []byte, joined bool, run runID, time int64) {
	if joined {
		body[c.countAt]++
		c.count++
	} else {
		c.run, c.countAt, c.count, c.time = run, len(c.body)+1, 1, time
	}
	c.body = body
	c.messages++
}
