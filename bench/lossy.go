package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/piggyback/piggyback/bench/contender"
	"github.com/piggyback/piggyback/bench/feed"
	"github.com/piggyback/piggyback/bench/link"
	"github.com/piggyback/piggyback/bench/report"
	"github.com/piggyback/piggyback/bench/trial"
)

const (
	cubic, bbr = "cubic", "bbr"
	oneWay     = 50 * time.Millisecond
)

var losses = []float64{0, 1, 5, 10} // percent

func lossColumn(percent float64) string { return fmt.Sprint(percent, "% loss") }

// racer is a contender on a shaped link, with its TCP congestion control if it has one.
type racer struct{ contender, congestion string }

func (r racer) String() string {
	if r.congestion == "" {
		return r.contender
	}
	return r.contender + ", " + strings.ToUpper(r.congestion)
}

func runLossy(r *runner, result *report.Result) error {
	racers := []racer{
		{contender.PiggybackWT, ""}, {contender.BareWT, ""},
		{contender.PiggybackWS, cubic}, {contender.CentrifugeStep, cubic}, {contender.CentrifugeDefault, cubic},
		{contender.PiggybackWS, bbr}, {contender.CentrifugeStep, bbr}, {contender.CentrifugeDefault, bbr},
	}
	p99, p50 := result.Table("lossy-p99", "p99 age, ms"), result.Table("lossy-p50", "p50 age, ms")
	var entries []entry
	for _, loss := range losses {
		for _, who := range racers {
			work := &feed.Work{
				Contender: who.contender, Sessions: 20, Rooms: 1, Parts: []feed.Part{{Class: contender.Latest, Count: 20, Every: 1}},
				Ages: true, MayLag: who.contender == contender.BareWT || who.contender == contender.CentrifugeDefault,
			}
			t := trial.Trial{
				Work: work, WarmUp: 4 * time.Second, Time: 20 * time.Second,
				Link: &link.Shape{Loss: loss / 100, Delay: oneWay}, Congestion: who.congestion,
			}
			entries = append(entries, entry{lossColumn(loss) + ": " + who.String(), t, func(f trial.Figures) {
				p99.Add(who.String(), lossColumn(loss), f[feed.P99(contender.Latest)])
				p50.Add(who.String(), lossColumn(loss), f[feed.P50(contender.Latest)])
			}})
		}
	}
	if err := r.interleave(entries, 2*len(racers)); err != nil {
		return err
	}

	ours := p99.Median(contender.PiggybackWT, lossColumn(5))
	result.AtMost("5% loss, WebTransport: p99 age, ms", ours, 160)
	result.AtMost("5% loss, WebTransport: p99 age over Centrifuge's best on CUBIC", ours/p99.Best(lossColumn(5), centrifugesOn(cubic)...).Median(), 0.5)
	return nil
}

func centrifugesOn(congestion string) (rows []string) {
	for _, name := range centrifuges {
		rows = append(rows, racer{name, congestion}.String())
	}
	return rows
}
