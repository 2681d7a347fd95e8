package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/analysis/rejudge"
	"jetlag/internal/link"
	"jetlag/internal/link/linkurl"
	"jetlag/internal/measure/watch/budgetfile"
	"jetlag/internal/record"
	"jetlag/internal/sys/boardname"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
)

// parsed is a flag with a parser of its own. Its help names the default in words.
type parsed struct {
	kind string
	set  func(string) error
}

func (p parsed) String() string        { return "" }
func (p parsed) Type() string          { return p.kind }
func (p parsed) Set(text string) error { return p.set(text) }

// choiceFlag leaves the check to the package that owns the choices.
func choiceFlag[T ~string](flags *pflag.FlagSet, value *T, name, usage string) {
	flags.Var(parsed{"NAME", func(text string) error {
		*value = T(strings.ToLower(text))
		return nil
	}}, name, usage)
}

// numberFlag reads decimal only, so that 010 is ten. A flag that is not given calls nothing.
func numberFlag(flags *pflag.FlagSet, name string, least int64, usage string, set func(int64)) {
	flags.Var(parsed{"N", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least {
			return fmt.Errorf("give a whole number from %d up, in plain digits", least)
		}
		set(n)
		return nil
	}}, name, usage)
}

// intFlag is like numberFlag, for a plain int.
func intFlag(flags *pflag.FlagSet, value *int, name string, least int64, usage string) {
	numberFlag(flags, name, least, usage, func(n int64) { *value = toInt(n) })
}

// toInt saturates where int has 32 bits, so that a range check still refuses the number.
func toInt(n int64) int { return int(min(n, math.MaxInt)) }

func durationFlag(flags *pflag.FlagSet, value *time.Duration, name string, least time.Duration, usage string) {
	flags.Var(parsed{"TIME", func(text string) (err error) {
		if *value, err = time.ParseDuration(text); err != nil {
			return errors.New("give a time with its unit, such as 500us, 33.3ms, 10s or 8h")
		}
		if *value < least {
			return fmt.Errorf("give at least %v", least)
		}
		return nil
	}}, name, usage)
}

func maxMissFlag(flags *pflag.FlagSet, value **float64) {
	flags.Var(parsed{"PERCENT", func(text string) error {
		percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		inRange := percent >= 0 && percent <= 100 // false for NaN
		if err != nil || !inRange {
			return errors.New("give a percentage from 0 to 100, such as 0.1")
		}
		*value = &percent
		return nil
	}}, "max-miss", "the share of frames that may miss; exit 0 pass, 1 fail, 3 inconclusive")
}

func eventFileFlags(flags *pflag.FlagSet, options *events.Options) {
	choiceFlag(flags, &options.Format, "format", "the encoding of events with no header: evt2, evt21, evt3 or dat")
	flags.Var(parsed{"WxH", func(text string) (err error) {
		options.Size, err = events.ParseSize(text)
		return err
	}}, "size", "the recording's sensor size (default: read or inferred)")
	flags.StringVar(&options.Columns, "columns", "", "the `ORDER` of columns in text or an array, such as t,x,y,p")
	flags.StringVar(&options.TimeUnit, "time-unit", "", "the `UNIT` of times in text or an array: s, ms, us or ns")
}

// listFlag takes commas, and may be repeated.
func listFlag(flags *pflag.FlagSet, list *[]string, name, kind, usage string) {
	flags.Var(parsed{kind, func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			*list = append(*list, strings.TrimSpace(item))
		}
		if slices.Contains(*list, "") {
			return errors.New("an item is empty: separate items with single commas")
		}
		return nil
	}}, name, usage)
	cli.MarkList(flags, name)
}

// labelFlag may be repeated.
func labelFlag(flags *pflag.FlagSet, labels *map[string]string) {
	flags.Var(parsed{"KEY=VALUE", func(text string) error {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return errors.New("give a key and a value, such as site=north")
		}
		if *labels == nil {
			*labels = map[string]string{}
		}
		(*labels)[strings.TrimSpace(key)] = strings.TrimSpace(value)
		return record.CheckLabels(*labels)
	}}, "label", "label the run; a hub can group by labels")
	cli.MarkMap(flags, "label")
}

// linkFlags says where batches go, and in whose name.
func linkFlags(flags *pflag.FlagSet, to *link.Link, board *string, usage string) {
	flags.Var(parsed{"URL", func(url string) (err error) {
		*to, err = linkurl.Parse(url)
		return err
	}}, "to", usage+": serial:PORT?baud=N, nats://HOST:PORT or agent")
	flags.Var(parsed{"NAME", func(name string) error {
		*board = name
		return boardname.Check(name)
	}}, "board", "the board's name (default: as in the agent's configuration, or the host's)")
}

func pipelineFlag(flags *pflag.FlagSet, name *string) {
	flags.StringVar(name, "pipeline", "", "only the pipeline or chain of this `NAME`")
}

func budgetsFlag(flags *pflag.FlagSet, path *string) {
	flags.Var(parsed{"FILE", func(text string) error {
		*path = text
		if text == "" {
			return errors.New("give the path of a budgets file")
		}
		return nil
	}}, "budgets", "a budget for each pipeline and chain (see jetlag budgets)")
}

// termsFlags judge a recorded run again.
type termsFlags struct {
	budget time.Duration
	file   string
}

func (f *termsFlags) add(flags *pflag.FlagSet) {
	durationFlag(flags, &f.budget, "budget", 1, "judge the frames again, by this budget")
	budgetsFlag(flags, &f.file)
}

func (f *termsFlags) load() (rejudge.Terms, error) {
	budgets, err := loadBudgets(f.file)
	return rejudge.Terms{Budget: f.budget, Budgets: budgets}, err
}

// loadBudgets returns nil if budgetsFlag was not given.
func loadBudgets(path string) (*record.Budgets, error) {
	if path == "" {
		return nil, nil
	}
	return budgetfile.Load(path)
}

// warnOfIgnored says of each of the flags that is on the command line that it has no effect, and when.
func warnOfIgnored(flags *pflag.FlagSet, printer termtext.Printer, when string, names ...string) {
	for _, name := range names {
		if flags.Changed(name) {
			printer.Warn("--" + name + " has no effect " + when)
		}
	}
}

// firstGiven returns the first of the flags that is on the command line, or nothing.
func firstGiven(flags *pflag.FlagSet, names ...string) string {
	for _, name := range names {
		if flags.Changed(name) {
			return name
		}
	}
	return ""
}
