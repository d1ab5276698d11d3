package main

import (
	"fmt"
	"math"
	"time"

	"github.com/piggyback/piggyback/bench/report"
	"github.com/piggyback/piggyback/bench/town"
	"github.com/piggyback/piggyback/bench/trial"
	"github.com/piggyback/piggyback/session"
)

const (
	// The tick holds while at most this share of players' ticks is out of date.
	staleAllowed = 0.01
	probes       = 5
)

func runCapacity(r *runner, result *report.Result) error {
	table := result.Table("capacity", "Transport")
	for range r.runs {
		for _, transport := range []struct {
			name  string
			id    session.Transport
			guess float64
		}{{"WebTransport", session.WebTransport, 450}, {"WebSocket", session.WebSocket, 1000}} {
			if !r.wants(transport.name) {
				continue
			}
			players, cpu, err := r.mostPlayers(transport.id, transport.guess)
			if err != nil {
				return err
			}
			table.Add(transport.name, "Players on one core", float64(players))
			table.Add(transport.name, "Server CPU at that, % of the core", 100*cpu)
		}
	}
	return nil
}

// mostPlayers bisects for the largest town, at town's density, whose tick holds. It
// looks within a factor of four of guess, and gives 0 if none of that holds.
func (r *runner) mostPlayers(transport session.Transport, guess float64) (most int, cpu float64, err error) {
	size, factor := guess, 2.0
	for range probes {
		work, players := fullTown, int(math.Round(size/10))*10
		scale := float64(players) / float64(fullTown.Players)
		work.Policy, work.Transport, work.Side = town.Exact, transport, fullTown.Side*math.Sqrt(scale)
		work.Players, work.Sessions, work.NPCs = players, players, int(float64(fullTown.NPCs)*scale)
		f, err := r.run(fmt.Sprint(transport, " ", players), trial.Trial{Work: &work, WarmUp: time.Second, Time: 3 * time.Second, OneCore: true})
		if err != nil {
			return 0, 0, err
		}
		if f[town.Stale] <= staleAllowed {
			most, cpu = players, f[trial.CPU]
			size *= factor
		} else {
			size /= factor
		}
		factor = math.Sqrt(factor)
	}
	return most, cpu, nil
}
