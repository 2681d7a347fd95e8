package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"jetlag/internal/record"
	"jetlag/scripts/shapes/robot"
)

// The programs of scripts/watch-check count their misses by this budget, and have this period.
const (
	shapeBudget  = "15ms"
	shapePeriod  = "30ms"
	shapeMaxMiss = 5 // percent
)

// shapePrograms lists the slowest to start first.
func shapePrograms() []string {
	shapes := []string{"healthy", "limiter", "on-demand", "lock", "publish", "catch-up", "double-buffer",
		"two-threads", "handle-check", "pool", "two-models", "decoder"}
	programs := []string{"python3 watch-check/jax_loop.py"}
	for _, shape := range append(shapes, "quick-decoder") {
		programs = append(programs, "python3 watch-check/torch_shapes.py "+shape)
	}
	for _, shape := range append(shapes, "callback", "unawaited") {
		programs = append(programs, "watch-check/shapes "+shape)
	}
	return programs
}

// A shapeRun holds a program's own account beside what watch made of the same run.
type shapeRun struct {
	own      robot.Account
	found    []robot.Account
	exitCode int
	// usedElsewhere says that watch doubts the run for the sake of a thread with no GPU work.
	usedElsewhere bool
	headline      string
	err           error
}

// shapes holds watch against the accounts of loops that have no marks. Programs that share the GPU slow each other
// down a little, but a program and watch see the same delays.
func (b *bench) shapes() error {
	programs := shapePrograms()
	runs := make([]shapeRun, len(programs))
	var group errgroup.Group
	group.SetLimit(max(b.jobs, 1))
	for i, program := range programs {
		group.Go(func() error {
			runs[i].err = b.watchShape(&runs[i], program, filepath.Join(b.dir, fmt.Sprint("shape", i)))
			return nil
		})
	}
	_ = group.Wait() // one program's error must not cost the others' results
	fmt.Println("\nwatch, beside the accounts of loops with no marks")
	for i, run := range runs {
		fmt.Println(programs[i])
		b.printShape(programs[i], run)
	}
	return nil
}

func (b *bench) watchShape(run *shapeRun, program, file string) error {
	flags := fmt.Sprintf("--budget %s --max-miss %d", shapeBudget, shapeMaxMiss)
	if strings.HasSuffix(program, " pool") {
		flags += " --period " + shapePeriod
	}
	command := b.watching(file, flags, program)
	text, exit := output(command) // the exit code is the verdict
	var own ownAccount
	if err := json.Unmarshal(text, &own); err != nil {
		return fmt.Errorf("no account: %w", errors.Join(err, exit))
	}
	run.exitCode = command.ProcessState.ExitCode()
	run.own = robot.Account{
		Frames:  int(own.Frames),
		Misses:  int(own.Misses),
		Missing: int(own.Missing),
		P50:     time.Duration(own.P50 * float64(time.Microsecond)),
	}
	summary, err := output(b.command("report --json", file))
	if err != nil {
		return err
	}
	run.usedElsewhere = bytes.Contains(summary, []byte(record.DoubtUsedElsewhere))
	report, _ := output(b.command(fmt.Sprintf("report --max-miss %d", shapeMaxMiss), file)) // it exits with the verdict
	run.headline, _, _ = strings.Cut(string(report), "\n\n")
	run.found, err = robot.ParseSummary(summary)
	return err
}

func (b *bench) printShape(program string, run shapeRun) {
	if run.err != nil {
		fmt.Printf("  %s\n", b.check(false, "%v", run.err))
		return
	}
	// Misses in so short a run may leave the verdict open, so only a wrong one counts.
	const pass, fail, inconclusive = 0, 1, 3
	want := pass
	// The account leaves out the slower of two models, whose every frame is over the budget.
	if run.own.BadPercent() > shapeMaxMiss || strings.HasSuffix(program, " two-models") {
		want = fail
	}
	// All of a decoder's misses are on a thread that the frames do not include.
	counted := run.own
	isDecoder := strings.HasSuffix(program, " decoder")
	if isDecoder {
		want = inconclusive
		counted.Misses = 0
	}
	isRight := (run.exitCode == want || run.exitCode == inconclusive) && run.usedElsewhere == isDecoder
	verdict := b.check(isRight, "exit code %d", run.exitCode)
	figures := b.check(slices.ContainsFunc(run.found, counted.Matches), "%v", run.found)
	fmt.Printf("  own    %v; exit code %d is due\n  watch  %s; %s\n", run.own, want, figures, verdict)
	if run.exitCode != want {
		fmt.Println(run.headline)
	}
}

// syncCost holds watch's figure against that of a program which sees its kernel's end in mapped memory. While it is
// watched, the program's measure also includes what the stand-in does after the wait.
func (b *bench) syncCost() error {
	const rounds, toleranceUS = 5, 10
	fmt.Println("\np50 of sync_cost, beside the program's own measure in the same run, and in a run alone")
	for _, mode := range []string{"spinning", "blocking"} {
		program := "watch-check/sync-cost " + mode
		var found, watched, unwatched []float64
		for range rounds {
			alone, err := summaryOf[ownAccount](bare(program))
			if err != nil {
				return err
			}
			own, s, err := b.watch("", program)
			if err != nil {
				return err
			}
			if s.Latency["sync_cost"].Count == 0 {
				return fmt.Errorf("%s has no sync_cost", program)
			}
			found = append(found, s.Latency["sync_cost"].P50)
			watched = append(watched, own.SyncCost)
			unwatched = append(unwatched, alone.SyncCost)
		}
		agrees := math.Abs(median(found)-median(watched)) <= toleranceUS
		fmt.Printf("%-9s %s, own %.1f us, alone %.1f us\n", mode, b.check(agrees, "%.1f us", median(found)),
			median(watched), median(unwatched))
		fmt.Printf("  each round: %.1f, own %.1f, alone %.1f\n", found, watched, unwatched)
	}
	return nil
}
