package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// variable returns the environment variable that stands for a flag.
func variable(flagName string) string {
	return "PIGGYBACK_" + strings.ToUpper(strings.ReplaceAll(flagName, "-", "_"))
}

// parseFlags takes each flag from args, or else from the environment.
func parseFlags(flags *flag.FlagSet, args []string) (err error) {
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	given := make(map[string]bool)
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	flags.VisitAll(func(f *flag.Flag) {
		if value := os.Getenv(variable(f.Name)); value != "" && !given[f.Name] && err == nil {
			if failed := flags.Set(f.Name, value); failed != nil {
				err = fmt.Errorf("invalid value for %s: %w", variable(f.Name), failed)
			}
		}
	})
	return err
}

// checkNumbers names the first number or duration that was given as less than 0, or
// as 0 where that is not allowed: a library would take it for its default.
func checkNumbers(flags *flag.FlagSet, mayBeZero ...string) (err error) {
	flags.Visit(func(f *flag.Flag) {
		getter, ok := f.Value.(flag.Getter)
		if !ok || err != nil {
			return
		}
		switch text := f.Value.String(); getter.Get().(type) {
		case int, int64, float64, time.Duration:
			if strings.HasPrefix(text, "-") {
				err = fmt.Errorf("--%s %s is negative", f.Name, text)
			} else if (text == "0" || text == "0s") && !slices.Contains(mayBeZero, f.Name) {
				err = fmt.Errorf("--%s cannot be 0", f.Name)
			}
		}
	})
	return err
}

func commandUsage(w io.Writer, c command, flags *flag.FlagSet) {
	fmt.Fprintf(w, "piggyback %s: %s\n", c.name, c.summary)
	first := true
	flags.VisitAll(func(f *flag.Flag) {
		if first {
			fmt.Fprintf(w, "\nEach flag is also an environment variable, such as %s.\n\n", variable(f.Name))
			first = false
		}
		kind, text := flag.UnquoteUsage(f)
		if d := f.DefValue; d != "" && d != "0" && d != "0s" && d != "false" {
			text += " (default " + d + ")"
		}
		fmt.Fprintf(w, "  %s\n        %s\n", strings.TrimSpace("--"+f.Name+" "+kind), text)
	})
}
