package main

import (
	"time"

	"github.com/piggyback/piggyback/bench/browser"
	"github.com/piggyback/piggyback/bench/contender"
	"github.com/piggyback/piggyback/bench/feed"
	"github.com/piggyback/piggyback/bench/report"
	"github.com/piggyback/piggyback/bench/trial"
)

func runBrowser(r *runner, result *report.Result) error {
	table := result.Table("browser", "Delivery")
	var entries []entry
	for _, kind := range roomKinds {
		work := &browser.Work{Work: feed.Work{
			Contender: contender.PiggybackWS, Sessions: 1, Rooms: 1, Parts: []feed.Part{{Class: kind.class, Count: roomMessages, Every: 1}},
		}}
		entries = append(entries, entry{kind.name, trial.Trial{Work: work, WarmUp: 3 * time.Second, Time: 2 * time.Second}, func(f trial.Figures) {
			table.Add(kind.name, "Chromium's time per message, µs", f[browser.Decode]/1000)
		}})
	}
	return r.interleave(entries, 1)
}
