package session

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/record"
	"jetlag/internal/sys/panics"
	"jetlag/internal/sys/termtext"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/profiles"
)

// scripted is a measurement that writes a manifest and an end mark, and notes each step that it is asked to take.
type scripted struct {
	runKind               record.RunKind
	profile               profiles.Profile
	prepareErr, recordErr error
	showErr               error
	onStep                func(name string)
	steps                 []string
}

func (m *scripted) step(name string) {
	m.steps = append(m.steps, name)
	if m.onStep != nil {
		m.onStep(name)
	}
}

func (m *scripted) kind() record.RunKind { return m.runKind }

func (m *scripted) prepare(*session) error {
	m.step("prepare")
	return m.prepareErr
}

func (m *scripted) record(s *session) error {
	return s.underProfile(m.profile, func(profile *record.Profile, out recorder.Output) error {
		m.step("record")
		manifest := &record.Manifest{Profile: profile, Notes: []string{"a note"}}
		stream := record.NewStream(out.Write)
		stream.Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
		stream.Send(record.Batch{Kind: record.KindEnd, End: &record.End{}, Tally: &record.Tally{}})
		return errors.Join(stream.Err(), m.recordErr)
	})
}

func (m *scripted) take(*session, *record.Batch) { m.step("take") }

func (m *scripted) cleanUp() { m.step("cleanUp") }

func (m *scripted) show(s *session) error {
	m.step("show")
	s.Printer.Say("the summary")
	return m.showErr
}

func newOptions(t *testing.T) (Options, *strings.Builder) {
	output := new(strings.Builder)
	return Options{Out: filepath.Join(t.TempDir(), "r"), Printer: termtext.Printer{Out: output, Err: output}}, output
}

func TestWhatReachedTheFileIsShownAfterAFailure(t *testing.T) {
	o, output := newOptions(t)
	m := &scripted{recordErr: errors.New("the GPU hung"), showErr: errors.New("the pipe broke")}
	if err := conduct(o, m); !errors.Is(err, m.recordErr) || errors.Is(err, m.showErr) {
		t.Errorf("got %v", err)
	}
	if got := strings.Join(m.steps, " "); got != "prepare record take take cleanUp show" {
		t.Errorf("the steps were %s", got)
	}
	if want := "warning: a note\nthe summary\nrun file: " + o.Out + "\n"; output.String() != want {
		t.Errorf("got %q, want %q", output, want)
	}
}

func TestARunThatCannotStartLeavesAndShowsNothing(t *testing.T) {
	o, output := newOptions(t)
	m := &scripted{prepareErr: errors.New("no such recording")}
	if err := conduct(o, m); !errors.Is(err, m.prepareErr) {
		t.Errorf("got %v", err)
	}
	if got := strings.Join(m.steps, " "); got != "prepare cleanUp" {
		t.Errorf("the steps were %s", got)
	}
	if _, err := os.Stat(o.Out); err == nil || output.Len() > 0 {
		t.Errorf("there is a file, or the output %q", output)
	}
}

func TestOnlyOneTimelineOfFramesHasAStanding(t *testing.T) {
	for kind, want := range map[record.RunKind]bool{
		record.PlainRun: true, record.WatchRun: true, record.ProbeRun: false, record.SweepRun: false,
	} {
		o, _ := newOptions(t)
		if err := conduct(o, &scripted{runKind: kind}); err != nil {
			t.Fatal(err)
		}
		var got bool
		if err := record.ReadFile(o.Out, func(b *record.Batch) { got = got || b.Standing != nil }); err != nil {
			t.Fatal(err)
		}
		if got != want {
			t.Errorf("%s has a standing: %v", kind.Command(), got)
		}
	}
}

func TestTheClocksAreSetOnlyWhileRecording(t *testing.T) {
	board := fakeboard.New(t, "orin-agx-jp5")
	root := fakeboard.Plain(t, "orin-agx-jp5") // holds the lock; the writes go to board
	before := board.State()
	o, _ := newOptions(t)
	o.Clocks.Controller = profiles.Controller{Root: root, StateDir: t.TempDir(), Files: board}
	o.Clocks.Grid.GPU = []string{"max"}
	profile, err := o.Clocks.Profile()
	if err != nil {
		t.Fatal(err)
	}
	m := &scripted{profile: profile, recordErr: errors.New("the GPU hung")}
	m.onStep = func(name string) {
		want := name == "record" || name == "take"
		if isSet := !reflect.DeepEqual(board.State(), before); isSet != want {
			t.Errorf("the clocks are set during %s: %v", name, isSet)
		}
	}
	if err := conduct(o, m); !errors.Is(err, m.recordErr) {
		t.Errorf("got %v", err)
	}
}

func TestAPickNeverDestroysAFileUnasked(t *testing.T) {
	o, _ := newOptions(t)
	if (SweepPlan{Save: o.Out}).CheckSave(o) == nil {
		t.Error("it may replace the run file")
	}
	plan := SweepPlan{Save: o.Out + ".toml"}
	if err := plan.CheckSave(o); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(plan.Save, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	if plan.CheckSave(o) == nil {
		t.Error("it may replace a file without --force")
	}
	o.Force = true
	if err := errors.Join(plan.CheckSave(o), savePick(o, plan.Save, &sweepstats.Summary{})); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(plan.Save); string(text) != "mine" {
		t.Errorf("a sweep with no pick left %q", text)
	}
}

func TestAPanicBecomesAnError(t *testing.T) {
	o, _ := newOptions(t)
	err := panics.Catch(func() error {
		return conduct(o, &scripted{onStep: func(step string) {
			if step == "take" {
				panic("index out of range")
			}
		}})
	})
	if err == nil || !strings.Contains(err.Error(), "index out of range") {
		t.Errorf("got %v", err)
	}
}
