package main
import "github.com/piggyback/piggyback/bench/report"
func plots([]*report.Result) map[string]string { return nil }
func runInterest(*runner, *report.Result) error {return nil}
