package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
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
