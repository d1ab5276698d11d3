package protocol

import (
	"math"
	"testing"

	"github.com/piggyback/piggyback/session"
)

func TestSharesOfAFullLink(t *testing.T) {
	for name, deliveries := range map[string][ranks]session.Delivery{
		"streams":   {session.Ordered, session.Reliable, session.Ordered, session.Reliable, session.Ordered},
		"datagrams": {session.Latest, session.Unreliable, session.Latest, session.Unreliable, session.Unreliable},
		"mixed":     {session.Unreliable, session.Ordered, session.Latest, session.Reliable, session.Latest},
	} {
		t.Run(name, func(t *testing.T) {
			simCarriages(t, func(t *testing.T, single bool) {
				n, gateway, client := simPair(1, simPath{delay: 20, rate: 250, queue: 1000}, single, session.Tuning{})
				var got [ranks]float64
				var total float64
				client.onMessage = func(m session.Message) {
					got[rankOf(m.Priority)] += float64(len(m.Data))
					total += float64(len(m.Data))
				}
				data, key := make([]byte, 200), uint32(0)
				n.every(20, func() {
					for rank, delivery := range deliveries {
						for gateway.buf.queued[rank].bytes < 20_000>>(rank/2) {
							key++
							gateway.send(data, session.Options{Priority: priorityOf(uint8(rank)), Delivery: delivery, Channel: rank, Key: key})
						}
					}
					gateway.Flush(n.now)
				})
				n.run(1000)
				got, total = [ranks]float64{}, 0
				if n.run(8000); n.err != nil {
					t.Fatal(n.err)
				}
				unit := (total - got[rankNone]) / 15
				t.Logf("%.2f : %.2f : %.2f : %.2f, and None 1/%.1f", got[0]/unit, got[1]/unit, got[2]/unit, got[3]/unit, total/got[rankNone])
				for rank, want := range []float64{8, 4, 2, 1} {
					if math.Abs(got[rank]/unit/want-1) > 0.05 {
						t.Errorf("%v is more than 5%% off", priorityOf(uint8(rank)))
					}
				}
				if got[rankNone] < total/32 {
					t.Error("None has less than 1/32")
				}
			})
		})
	}
}

func TestFramingPerMessage(t *testing.T) {
	for delivery, limit := range map[session.Delivery]float64{session.Ordered: 2, session.Latest: 4} {
		n, gateway, _ := simPair(1, simPath{delay: 10}, false, session.Tuning{})
		n.run(3_600_000) // so that times and batch numbers have grown
		before, data := gateway.Counters(), make([]byte, 16)
		for range 200 {
			for i := range uint32(50) {
				gateway.send(data, session.Options{Delivery: delivery, Key: 16_383 - i})
			}
			gateway.Tick(n.now)
			n.run(50)
		}
		after := gateway.Counters()
		framing := float64(after.DatagramBytes+after.StreamBytes-before.DatagramBytes-before.StreamBytes)/float64(after.MessagesSent) - 16
		t.Logf("%v: %.2f bytes", delivery, framing)
		if framing > limit || after.MessagesSent != 200*50 {
			t.Errorf("want at most %v bytes on each of 10,000 messages, and sent %d", limit, after.MessagesSent)
		}
	}
}

// simStepper returns one step of a room's member: 50 shared messages, a tick, a
// poll and the ack. The peer is reduced to writing acks.
func simStepper(tb testing.TB, delivery session.Delivery) func() {
	cfg := simConfig(session.Tuning{}, true)
	e, peer := New(cfg, cfg.Limits, nil, 0, 0), New(cfg, cfg.Limits, nil, 0, 0)
	e.Attach(0)
	var out, ack Output
	data, now := make([]byte, 16), int64(0)
	return func() {
		now += 50
		for key := range uint32(50) {
			if err := e.Send(now, data, &session.Options{Delivery: delivery, Key: key}, true); err != nil {
				tb.Fatal(err)
			}
		}
		e.Tick(now)
		if e.Deadline(now) > now || e.Poll(now, &out) != nil {
			tb.Fatal("nothing was sent")
		}
		peer.in.newestLane, peer.in.newestAt, peer.in.consumed = byte(out.Chunks[0].Lane), now, e.credit.spent
		peer.in.datagrams.list = append(peer.in.datagrams.list[:0], span{0, e.lane(LaneDatagram).nextNumber})
		peer.in.used, madeAt(&peer.in.lanes, 0).next = 1, e.lane(0).nextNumber
		ack.Reset()
		peer.appendAck(now, &ack)
		if e.Receive(now, ack.Data); e.Backlog() != 0 || e.Closing() != nil {
			tb.Fatal("the ack did not settle the step")
		}
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	// Under the race detector a pool drops a quarter of what it is given, so the
	// pools refill from a stock. A step that failed to recycle would exhaust it.
	const steps = 200
	newItem, newBatch := itemPool.New, batchPool.New
	defer func() { itemPool.New, batchPool.New = newItem, newBatch }()
	for _, delivery := range []session.Delivery{session.Ordered, session.Latest} {
		step, usedItems, usedBatches := simStepper(t, delivery), 0, 0
		items, batches := make([]item, 50*steps/2), make([]batch, steps/2)
		for i := range batches {
			batches[i] = batch{body: make([]byte, 0, 2048), carried: make([]carried, 0, 64)}
		}
		itemPool.New = func() any { usedItems++; return &items[usedItems-1] }
		batchPool.New = func() any { usedBatches++; return &batches[usedBatches-1] }
		if allocs := testing.AllocsPerRun(steps, step); allocs != 0 {
			t.Errorf("%v: %v allocations a step", delivery, allocs)
		}
	}
}

func BenchmarkStep(b *testing.B) {
	for _, delivery := range []session.Delivery{session.Ordered, session.Latest} {
		b.Run(delivery.String(), func(b *testing.B) {
			b.ReportAllocs()
			for step := simStepper(b, delivery); b.Loop(); {
				step()
			}
		})
	}
}
