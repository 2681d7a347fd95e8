package watch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/termtext"
)

// interruption is how long a program may take to end once it has been asked to.
const interruption = 5 * time.Second

// seriesDoubts returns what keeps one series from passing, other than a hang or a broken rhythm.
func (w *Watcher) seriesDoubts(s *series) (doubts []record.Doubt) {
	p := s.source
	add := func(id, text, next string) {
		doubts = append(doubts, record.Doubt{ID: id, Text: p.Name + " " + text, Next: next})
	}
	// A program that is interrupted may end in any way.
	excused := w.source.Interrupted() && mono.Now()-p.CrashedAt < interruption
	if p.Crashed != nil && !excused {
		how := "without reaching its exit"
		if p.Crashed.Status != "" {
			how = "with " + p.Crashed.Status
		}
		add(record.DoubtCrashed, "ended "+how,
			fmt.Sprintf("Find out why process %d ended, in its own log or in dmesg, and watch again.", p.Crashed.PID))
	}
	if p.Restarts > 0 {
		add(record.DoubtRestarted, "went on in a new process, "+times(int64(p.Restarts)),
			"Find out from its launcher's log why it was restarted, and watch again.")
	}
	if p.UnknownEnds > 0 {
		next := "Have it wait for its GPU work, or mark each frame with an NVTX range and give " +
			w.frameSetting("nvtx:NAME") + "."
		if w.DeviceTime == "off" {
			next = "Leave out --device-time off, so that jetlag can time work that nobody waits for."
		}
		if w.DeviceTime == "off" && w.Unattended {
			next = `Set device_time = "end" in the agent's configuration, to time work that nobody waits for.`
		}
		add(record.DoubtUnknownEnd, "began a frame whose end was not seen, "+times(p.UnknownEnds), next)
	}
	if p.MayBeUsedLate > 0 {
		add(record.DoubtUnknownEnd,
			"went on from its first frame without waiting for it, so it may have used a result only in a later frame, "+
				times(p.MayBeUsedLate),
			"Have it wait for each frame by itself, also as it warms up, or mark each with an NVTX range and give "+
				w.frameSetting("nvtx:NAME")+".")
	}
	if p.Entry != nil && p.Entry.Frame != "" && p.Entry.Frame != p.Rule.String() {
		add(record.DoubtUncut, fmt.Sprintf("was not cut by the frame at line %d of the budgets", p.Entry.Line),
			"Name it "+p.Owner+" there, since a rule is chosen before pipelines of one name can be told apart.")
	}
	if p.OtherRate {
		add(record.DoubtOtherRate, "runs "+rateOf(p)+", and --period is another pipeline's",
			"Leave out --period, so that each pipeline is judged by its own rate, or watch each with its own.")
	}
	if w.mayTipTheVerdict(p.FarBehind, s.measured) {
		add(record.DoubtStoodStill,
			fmt.Sprintf("stalled and then caught up, so that frames began up to %v late, %s",
				p.SlowestLate.Round(time.Millisecond), times(p.FarBehind)),
			"Give it its period, so that each frame counts from when it was due.")
	}
	if w.mayTipTheVerdict(p.Upstream.Overruns+p.Upstream.Queued, s.measured) {
		add(record.DoubtHandedOn, describeUpstream(p.Upstream),
			"Give each a budget of its own with --budgets, or mark the whole with an NVTX range for --frame nvtx:NAME.")
	}
	sayWhatItIs := "If that work is no part of the frame, record again with " + w.frameSetting("auto:gpu") +
		". If it is, mark the whole with an NVTX range and use " + w.frameSetting("nvtx:NAME") + "."
	if d := p.Downstream; w.mayTipTheVerdict(d.Overruns, s.measured) {
		add(record.DoubtUsedElsewhere, describeDownstream(d), sayWhatItIs)
	}
	if d := p.Downstream; w.mayTipTheVerdict(d.Deserted, s.measured) {
		add(record.DoubtUnknownEnd,
			fmt.Sprintf("handed its results to %s, which has ended, and went on at least %s without it",
				describeThread(d.Deserter), times(d.Deserted)),
			"Find out why that thread ended. If it may, record again with "+w.frameSetting("auto:gpu")+".")
	}
	if t := p.Downstream.Untimed; t != nil {
		add(record.DoubtUnknownEnd,
			fmt.Sprintf("runs beside %s, which spins or waits unseen, and may be using its results", describeThread(t)),
			sayWhatItIs)
	}
	if w.mayTipTheVerdict(p.Asking.Overruns, s.measured) {
		add(record.DoubtAwaitsReply,
			"waits for a reply before each frame, and with that wait it outlasted the budget "+times(p.Asking.Overruns),
			"Mark each frame with an NVTX range, with the wait in it unless that is idle time, and give "+
				w.frameSetting("nvtx:NAME")+".")
	}
	return doubts
}

func describeUpstream(u cut.Upstream) string {
	if u.Queued > u.Overruns {
		return fmt.Sprintf("did not have to wait for its input %s, so frames from %s may have queued past the budget",
			times(u.Queued), u.Pipeline.Name)
	}
	return fmt.Sprintf("gets its input from %s, and together they outlasted the budget %s",
		u.Pipeline.Name, times(u.Overruns))
}

func describeDownstream(d cut.Downstream) string {
	if d.Thread == nil {
		return "works on after a sleep, and with that it outlasted the budget " + times(d.Overruns)
	}
	return fmt.Sprintf("may hand its results to %s, which has no GPU work, and the two outlasted the budget %s",
		describeThread(d.Thread), times(d.Overruns))
}

func describeThread(t *calls.Thread) string {
	if t.Name == "" {
		return fmt.Sprint("thread ", t.TID)
	}
	return fmt.Sprintf("thread %d (%s)", t.TID, t.Name)
}

// mayTipTheVerdict reports whether so many frames would take a good part of the misses that are allowed.
func (w *Watcher) mayTipTheVerdict(frames, of int64) bool {
	var percent float64
	if w.MaxMiss != nil {
		percent = *w.MaxMiss
	}
	return 100*float64(frames) > percent/4*float64(of)
}

func times(n int64) string {
	if n == 1 {
		return "once"
	}
	return termtext.Count(n) + " times"
}

func rateOf(p *cut.Pipeline) string {
	if p.Period == 0 {
		return "with no steady rate"
	}
	return fmt.Sprintf("at %.3g Hz", 1/p.Period.Seconds())
}

// programDoubts returns what keeps a recording from passing, and concerns no one series.
func (r *recording) programDoubts() (doubts []record.Doubt) {
	w := r.watcher
	for _, u := range w.cutter.Uncut() {
		// Work that was over within the budget cannot have missed it.
		if !w.hasFrames || u.MayHaveMissed() {
			doubts = append(doubts, record.Doubt{
				ID:   record.DoubtUncut,
				Text: fmt.Sprintf("jetlag could not cut the work of %s into frames", u.Name),
				Next: w.flagToTry(),
			})
			break
		}
	}
	doubts = append(doubts, w.source.Doubts()...)
	if w.cutter.TooMany {
		doubts = append(doubts, record.Doubt{
			ID:   record.DoubtTooMany,
			Text: fmt.Sprintf("the program has over %d pipelines, and the rest were not judged", record.MaxSeries),
			Next: "Watch its parts one at a time.",
		})
	}
	if w.For > 0 && r.to < w.deadline && w.source.Ended() && !w.source.Interrupted() {
		lasted := (r.to - r.began).Round(10 * time.Millisecond)
		doubts = append(doubts, record.Doubt{
			ID:   record.DoubtCutShort,
			Text: fmt.Sprintf("the program ended after %v, before --for %v", lasted, w.For),
			Next: "Give it more input, or a shorter --for.",
		})
	}
	return doubts
}

// uncutWork lets a reader that has other budgets doubt what [recording.programDoubts] would have.
func (w *Watcher) uncutWork() (all []record.UncutWork) {
	for _, u := range w.cutter.Uncut() {
		if u.Longest() > 0 && len(all) < record.MaxSeries {
			all = append(all, record.UncutWork{Name: u.Name, LongestUS: record.Microseconds(u.Longest())})
		}
	}
	return all
}

// flagToTry returns a sentence with the --frame that is likeliest to cut a program's frames.
func (w *Watcher) flagToTry() string {
	rule := "sync"
	if uncut := w.cutter.Uncut(); len(uncut) > 0 && uncut[0].Kernel != "" {
		rule = "kernel:" + uncut[0].Kernel
	}
	if names := w.cutter.Names(); len(names) > 0 {
		rule = "nvtx:" + names[0]
	}
	switch {
	case len(w.cutter.Uncut()) == 0:
		return ""
	case w.Unattended:
		return fmt.Sprintf("Give it an entry with frame = %q in the budgets file, and reload the agent.", rule)
	case w.Budgets != nil:
		return fmt.Sprintf("Give it an entry with frame = %q in the budgets file, and watch again.", rule)
	case !w.Rule.IsAuto() && !strings.HasPrefix(rule, "nvtx:"), rule == w.Rule.String():
		return "Leave out --frame, to cut frames by the program's calls."
	case !plainWord.MatchString(rule):
		rule = termtext.SingleQuoted(rule)
	}
	return "Watch again with --frame " + rule + "."
}

// plainWord needs no quotes in a shell.
var plainWord = regexp.MustCompile(`^[\w:./-]+$`)

// notes says what may have kept frames from being seen.
func (w *Watcher) notes() []string {
	const mostUncut, mostNames = 5, 12
	notes := w.source.Notes()
	uncut := w.cutter.Uncut()
	for _, u := range uncut[:min(len(uncut), mostUncut)] {
		if u.AfterStartUp() {
			notes = append(notes, fmt.Sprintf("%s launches of %s are in no frame", termtext.Count(u.Launches), u.Name))
		}
	}
	byName := w.cutsByNVTX()
	switch names := w.cutter.Names(); {
	case len(names) > 0 && (!byName && len(w.follower.Chains()) == 0 || !w.hasFrames):
		notes = append(notes, "To cut frames by NVTX, give "+w.frameSetting("nvtx:NAME")+" with one of: "+
			strings.Join(names[:min(len(names), mostNames)], ", "))
	case byName && !w.hasFrames:
		notes = append(notes, "The program made no NVTX range or mark.")
	}
	return notes
}

// cutsByNVTX reports whether --frame, or any entry of the budgets file, names an NVTX range or mark.
func (w *Watcher) cutsByNVTX() bool {
	namesOne := func(entry record.SeriesBudget) bool { return strings.HasPrefix(entry.Frame, record.NVTXPrefix) }
	return strings.HasPrefix(w.Rule.String(), record.NVTXPrefix) ||
		w.Budgets != nil && slices.ContainsFunc(w.Budgets.Series, namesOne)
}

// frameSetting says how to cut frames by a rule. The flag has no effect on a pipeline that a budgets file names.
func (w *Watcher) frameSetting(rule string) string {
	if w.Budgets != nil {
		return fmt.Sprintf("frame = %q in the budgets file", rule)
	}
	return "--frame " + rule
}
