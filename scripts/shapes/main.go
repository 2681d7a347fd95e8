// Command shapes scores jetlag watch on generated programs, against each program's own account of its frames.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"jetlag/scripts/shapes/robot"
)

type options struct {
	jetlag, keep      string
	seed              uint64
	count, only, jobs int
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.jetlag, "jetlag", "build/jetlag", "the binary to score")
	flag.Uint64Var(&o.seed, "seed", 1, "picks the programs")
	flag.IntVar(&o.count, "count", 300, "how many programs to run")
	flag.IntVar(&o.only, "only", 0, "run only the program of this number, and print its command")
	flag.IntVar(&o.jobs, "jobs", 4, "how many run at a time")
	flag.StringVar(&o.keep, "keep", "build/shapes", "the folder for the program, and for the files of wrong runs")
	flag.Parse()
	if err := o.run(); err != nil {
		log.Fatal(err)
	}
}

func (o options) run() error {
	if o.count < 1 || o.jobs < 1 || o.only < 0 {
		return errors.New("-count, -jobs and -only must be positive")
	}
	if err := os.MkdirAll(o.keep, 0o755); err != nil {
		return err
	}
	program, err := robot.Build(o.keep)
	if err != nil {
		return err
	}
	if o.only > 0 {
		return o.runAlone(program)
	}
	results, err := o.runAll(program)
	if err != nil {
		return err
	}
	printTraits(results)
	t := total(results)
	fmt.Printf("\nseed %d: %v", o.seed, t)
	if !t.goodEnough() {
		return errors.New("it takes 90% right, no wrong pass, no error, and at most 2% of healthy programs failed")
	}
	return nil
}

func (o options) runAlone(program string) error {
	t := o.trial(program, o.only)
	fmt.Println(t.command())
	r, err := t.run()
	if err != nil {
		return err
	}
	fmt.Print(r)
	return nil
}

// runAll prints each result that has a flaw as it comes, and keeps only the files of those.
func (o options) runAll(program string) ([]result, error) {
	results := make([]result, o.count)
	var printing sync.Mutex
	var group errgroup.Group
	group.SetLimit(o.jobs)
	for i := range results {
		group.Go(func() (err error) {
			t := o.trial(program, i+1)
			if results[i], err = t.run(); err != nil {
				return err
			}
			if len(results[i].flaws()) == 0 {
				return t.removeFiles()
			}
			printing.Lock()
			defer printing.Unlock()
			fmt.Printf("%v    alone:  go run ./scripts/shapes -jetlag %s -seed %d -only %d    kept: %s\n",
				results[i], o.jetlag, o.seed, t.number, t.runFile)
			return nil
		})
	}
	return results, group.Wait()
}
