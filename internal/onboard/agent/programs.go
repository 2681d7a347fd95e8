package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/measure/watch"
	"jetlag/internal/measure/watch/preload"
	"jetlag/internal/measure/watch/running"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/panics"
)

// OffFile keeps the agent from recording programs for as long as it exists.
const OffFile = "/etc/jetlag/off"

// lookEvery is how soon the agent notices that file, a reload, and its own stop.
const lookEvery = 250 * time.Millisecond

// A programRecorder records all the programs that have the preload, in one run after another. They share a run because
// a chain may cross services, and since the budgets file is the whole board's.
type programRecorder struct {
	*Options
	spool   *spool.Spool
	packer  *sharedPacker
	note    func(string)
	budgets func() Budgets

	trouble string // the last that was noted
}

func (p *programRecorder) run(ctx context.Context) {
	if err := preload.RenewLastingLibrary(); err != nil {
		p.note("the library of jetlag preload may be of an earlier version: " + err.Error())
	}
	for pause := time.Duration(0); mono.Sleep(ctx, pause); pause = time.Second {
		if p.isOff() {
			p.noteTrouble("no program is recorded while " + OffFile + " exists")
		} else if err := panics.Catch(func() error { return p.serve(ctx) }); err != nil {
			p.noteTrouble("programs cannot be recorded: " + err.Error())
		}
	}
}

func (p *programRecorder) noteTrouble(text string) {
	if text != p.trouble {
		p.note(text)
	}
	p.trouble = text
}

func (p *programRecorder) isOff() bool {
	_, err := os.Lstat(filepath.Join(p.Clocks.Root, OffFile))
	return err == nil
}

// serve returns once the context has ended, or recording has been switched off.
func (p *programRecorder) serve(ctx context.Context) error {
	public, err := preload.OpenPublic(preload.PublicPath(p.socket.Path()))
	if err != nil {
		return err
	}
	defer public.Close()
	goesOn := func() bool { return ctx.Err() == nil && !p.isOff() }
	timesGPU := p.DeviceTime != "off"
	options := preload.Options{DeviceTime: timesGPU, Stamps: timesGPU}
	next, err := public.Open(options)
	for next != nil {
		board := &running.Board{Session: next}
		next = nil
		board.BeforeStop = func() {
			if goesOn() {
				next, err = public.Open(options)
			}
		}
		if recordErr := p.record(ctx, board, goesOn); recordErr != nil {
			p.noteTrouble("a run of the programs failed: " + recordErr.Error())
			mono.Sleep(ctx, time.Second)
		}
	}
	return err
}

// record waits for the first process, and makes one run.
func (p *programRecorder) record(ctx context.Context, board *running.Board, goesOn func() bool) error {
	defer board.Close()
	var told []record.Doubt
	for !board.AwaitProcess(lookEvery) {
		if !goesOn() {
			return nil
		}
		for _, refusal := range board.Doubts() {
			if !slices.Contains(told, refusal) {
				told = append(told, refusal)
				p.note(refusal.Text + ". " + refusal.Next)
			}
		}
	}
	budgets := p.budgets()
	profile := p.profile.inForce()
	ctx, end := context.WithTimeout(ctx, longestRun)
	defer end()
	var analyzer analysis.Analyzer
	output := recorder.Output{Write: func(b *record.Batch) error {
		if b.Kind == record.KindManifest {
			b.Manifest.Profile = profile
		}
		if b.Tally != nil && p.profile.hasLeft(profile) {
			end()
		}
		// A process that has gone over to jetlag watch has not stopped, so its frames are not missing in the next run.
		if b.Tally != nil && (!goesOn() || p.budgets().Entries != budgets.Entries || board.HasLostAProcess()) {
			end()
		}
		analyzer.Stamp(b)
		analyzer.Add(b)
		return p.store(b)
	}}
	return watch.New(p.watchOptions(budgets), board).Record(ctx, nil, output)
}

func (p *programRecorder) watchOptions(budgets Budgets) watch.Options {
	return watch.Options{
		Options: recorder.Options{
			Version:    p.Version,
			Labels:     p.Labels,
			BoardName:  p.Board,
			Resolution: time.Microsecond,
			Telemetry:  telemetry.Options{Board: p.Clocks.Board(), Interval: p.Telemetry},
		},
		Budgets:      budgets.Entries,
		StartUpApart: true,
		DeviceTime:   p.DeviceTime,
		Unattended:   true,
	}
}

// store leaves the sync to the agent's own run. A batch that is lost shows as a gap, but without its manifest a run is
// of no use, and so begins again.
func (p *programRecorder) store(b *record.Batch) error {
	data, err := p.packer.pack(b)
	if err == nil {
		err = p.spool.Store(spool.Agent, data)
	}
	if err != nil && b.Seq == 0 {
		return fmt.Errorf("storing its manifest: %w", err)
	}
	return nil
}
