package main

import (
	"time"

	"github.com/piggyback/piggyback/bench/contender"
	"github.com/piggyback/piggyback/bench/feed"
	"github.com/piggyback/piggyback/bench/report"
	"github.com/piggyback/piggyback/bench/trial"
)

const roomMessages = 50

// roomKinds are the two ways in which rooms runs.
var roomKinds = []struct {
	name              string
	class             contender.Class
	overBare, framing float64 // the targets
}{
	{"Ordered", contender.Ordered, 1.3, 2},
	{"Latest", contender.Latest, 1.5, 4},
}

const (
	cpuPerMessage = "CPU per message, ns"
	framingBytes  = "Framing per message, bytes"
	allocsPerSend = "Allocations per message to a room"
)

var centrifuges = []string{contender.CentrifugeDefault, contender.CentrifugeDelay, contender.CentrifugeStep}

func runRooms(r *runner, result *report.Result) error {
	const sessions, rooms = 400, 8
	var entries []entry
	for _, kind := range roomKinds {
		table := result.Table("rooms-"+kind.name, kind.name)
		for _, name := range []string{
			contender.BareWS, contender.PiggybackWS, contender.CentrifugeDelay, contender.CentrifugeStep,
			contender.CentrifugeDefault, contender.BareWT, contender.PiggybackWT,
		} {
			work := &feed.Work{
				Contender: name, Sessions: sessions, Rooms: rooms, Parts: []feed.Part{{Class: kind.class, Count: roomMessages, Every: 1}},
				MayLag: name == contender.BareWT && kind.class == contender.Latest,
			}
			entries = append(entries, entry{kind.name + ": " + name, trial.Trial{Work: work, WarmUp: time.Second, Time: 3 * time.Second}, func(f trial.Figures) {
				table.Add(name, cpuPerMessage, f[trial.CPU]*1e9/f[feed.Delivered])
				table.Add(name, framingBytes, f[feed.Framing])
				table.Add(name, allocsPerSend, f[trial.Allocations]*trial.Step.Seconds()/(rooms*roomMessages))
			}})
		}
	}
	if err := r.interleave(entries, 1); err != nil {
		return err
	}

	for i, kind := range roomKinds {
		t, ws, wt := result.Tables[i], contender.PiggybackWS, contender.PiggybackWT
		result.AtMost(kind.name+", WebSocket: CPU over Centrifuge's best", t.Median(ws, cpuPerMessage)/t.Best(cpuPerMessage, centrifuges...).Median(), 0.7)
		result.AtMost(kind.name+", WebTransport: CPU over bare", t.Median(wt, cpuPerMessage)/t.Median(contender.BareWT, cpuPerMessage), kind.overBare)
		result.AtMost(kind.name+": framing per message, bytes", max(t.Median(ws, framingBytes), t.Median(wt, framingBytes)), kind.framing)
		// Each Send makes one copy. One more for each recipient would add 50, or 1 if it were by the flush.
		result.AtMost(kind.name+", WebSocket: allocations per Send to 50 members", t.Median(ws, allocsPerSend), 1.1)
	}
	return nil
}
