package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/piggyback/piggyback/bench/report"
)

// Paths are from bench/.
const (
	resultsFolder = "results/"
	resultsFile   = resultsFolder + "results.json"
	pageFile      = "../docs/benchmarks.md"
)

func load() (results []*report.Result, err error) {
	data, err := os.ReadFile(resultsFile)
	if err != nil {
		return nil, err
	}
	return results, json.Unmarshal(data, &results)
}

// store replaces one workload's saved figures.
func store(result *report.Result) error {
	results, err := load()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	results = append(slices.DeleteFunc(results, func(r *report.Result) bool { return r.Workload == result.Workload }), result)
	slices.SortFunc(results, func(a, b *report.Result) int {
		return slices.Index(names(), a.Workload) - slices.Index(names(), b.Workload)
	})
	data, err := json.MarshalIndent(results, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(resultsFile, append(data, '\n'), 0o644)
}

// publish draws the plots, and the page's tables, from the saved figures.
func publish() error {
	results, err := load()
	if err != nil {
		return err
	}
	page, err := os.ReadFile(pageFile)
	if err != nil {
		return err
	}
	filled, err := report.Fill(string(page), results)
	if err != nil {
		return err
	}
	for name, svg := range plots(results) {
		if err := os.WriteFile(resultsFolder+name, []byte(svg), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(pageFile, []byte(filled), 0o644)
}
