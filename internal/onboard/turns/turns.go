// Package turns runs two setups in shuffled turns, until their comparison is clear.
//
// Each run is a jetlag run or jetlag watch of its own. So it varies as processes do, which is what the turns are there
// to measure, and it sets and restores its own clocks, whatever becomes of this process.
package turns

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/report"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/selfexec"
	"jetlag/internal/sys/termtext"
)

// Plan is a comparison that is yet to be run.
type Plan struct {
	Old, New Setup
	Most     int    // turns
	Folder   string // for the run files; if empty, a new one in the working folder
	Series   string // the one pipeline or chain to compare, if not all
	Margins  compare.Margins
	Printer  termtext.Printer
}

var sideNames = [2]string{"old", "new"}

// Run takes turns until the answer is clear, the turns are used up, a run fails or the context ends.
// If any turn is whole by then, it returns the answer so far, also with an error.
func Run(ctx context.Context, p Plan) (*compare.Result, error) {
	if err := p.makeFolder(); err != nil {
		return nil, err
	}
	progress := compare.Turns{Most: p.Most, Folder: p.Folder}
	progress.Old, progress.New = names(p.Old, p.New)
	var before, after []*compare.Run
	var result *compare.Result
	if !p.Old.Stop && !p.Old.IsJetlag() {
		p.Printer.Say("each run lasts until its program ends, unless you give --for")
	}
	doubted := false
	for turn, first := range shuffled(p.Most) {
		pair, err := p.take(ctx, turn+1, first)
		if err != nil {
			return cutShort(ctx, result, err)
		}
		before = append(before, pair[0])
		after = append(after, pair[1])
		if result, err = compare.InTurns(before, after, p.Margins, progress); err != nil {
			return nil, err
		}
		p.Printer.Say(fmt.Sprintf("turn %d of at most %d: %s", turn+1, p.Most, result.Change))
		if doubts := pair[1].Summary.Doubts; len(doubts) > 0 && !doubted {
			doubted = true
			p.Printer.Say("the new side can no longer pass, since " + doubts[0].Text)
		}
		if result.Change != compare.Inconclusive || doubted && turn+1 >= 2*compare.FewestTurns {
			break
		}
	}
	return result, nil
}

func cutShort(ctx context.Context, soFar *compare.Result, err error) (*compare.Result, error) {
	interrupted := ctx.Err() != nil
	switch {
	case soFar == nil && interrupted:
		return nil, errors.New("it was interrupted before both sides had run once, so there is nothing to compare")
	case soFar == nil:
		return nil, err
	}
	soFar.Turns.Interrupted = true
	if interrupted {
		err = nil // The run failed for that reason alone.
	}
	return soFar, err
}

// shuffled returns the side that goes first in each turn. Of every two turns each side begins one, so that a gain from
// going second cannot pass for a difference.
func shuffled(turns int) (first []int) {
	for len(first) < turns {
		first = append(first, rand.Perm(2)...)
	}
	return first[:turns]
}

func (p *Plan) path(side, turn int) string {
	return filepath.Join(p.Folder, fmt.Sprintf("%s-%02d.jetlag", sideNames[side], turn))
}

// makeFolder refuses one that has the runs of an earlier comparison, which would be taken for this one's.
func (p *Plan) makeFolder() error {
	if p.Folder == "" {
		p.Folder = time.Now().Format("compare-20060102-150405")
	}
	folder, err := files.OpenFolder(p.Folder)
	if err != nil {
		return fmt.Errorf("the folder %s: %w; give --out another", p.Folder, err)
	}
	folder.Close()
	for turn := 1; turn <= p.Most; turn++ {
		for side := range sideNames {
			if _, err := os.Lstat(p.path(side, turn)); err == nil {
				return fmt.Errorf("%s exists: give --out another folder", p.path(side, turn))
			}
		}
	}
	return nil
}

// take runs both sides once.
func (p *Plan) take(ctx context.Context, turn, first int) (pair [2]*compare.Run, err error) {
	setups := [2]Setup{p.Old, p.New}
	for _, side := range []int{first, 1 - first} {
		if pair[side], err = p.record(ctx, setups[side], p.path(side, turn)); err != nil {
			return pair, fmt.Errorf("the %s side, in turn %d: %w", sideNames[side], turn, err)
		}
	}
	return pair, nil
}

// record makes one run, and returns it only if it is whole. The exit code does not tell, since it may be a verdict.
func (p *Plan) record(ctx context.Context, setup Setup, path string) (*compare.Run, error) {
	// A program's own output would be mixed up with the answer, so only its errors are shown.
	exit, err := selfexec.Run(ctx, setup.args(path), nil, p.Printer.Err)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if exit < 0 {
		return nil, err
	}
	run, err := report.File{Path: path, Series: p.Series}.ForComparison()
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, errors.New("nothing was recorded, for the reason above")
	case err != nil:
		return nil, err
	case run.Summary.Interrupted:
		return nil, errors.New("it was interrupted")
	case run.Summary.ProgramFailed():
		return nil, errors.New("the program failed: run it alone, to see why")
	case !run.Summary.Complete || run.Summary.Wrong > 0:
		return nil, fmt.Errorf("the run failed: see jetlag report %s", path)
	}
	return run, nil
}
