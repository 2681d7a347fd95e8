package wording

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
)

const leaveAlone = "Leave the clocks as they are."

// rivalOf returns the board's own choice of clocks, if that has not failed and the pick was not shown to save power.
func rivalOf(s *sweepstats.Summary) (rival sweepstats.Saving, found bool) {
	if s.Pick == nil || s.Interrupted {
		return rival, false
	}
	for _, saving := range s.Pick.Savings {
		if saving.Against == record.FastestProfile || saving.Fails || saving.Watts == nil {
			continue
		}
		if !saving.Clear || *saving.Watts <= 0 {
			return saving, true
		}
	}
	return rival, false
}

// needsNoChange reports whether the board as it was found holds too, at no more power that the rounds can tell.
func needsNoChange(s *sweepstats.Summary) bool {
	rival, found := rivalOf(s)
	return found && rival.Against == record.UntouchedProfile && rival.Verdict == analysis.Pass
}

// beforePinning is what to know before applying a search's pick that saves nothing. It is empty for any other.
func beforePinning(s *sweepstats.Summary) string {
	rival, found := rivalOf(s)
	switch {
	case !found || s.Search == nil:
		return ""
	case rival.Verdict == analysis.Pass:
		return "The governors hold too, and the pick was not shown to save power, so you may as well free the clocks."
	case rival.Against == record.FreedProfile:
		return "The pick was not shown to save power, but these rounds could not tell whether the governors hold."
	}
	return "The pick was not shown to save power, so nothing need change if the governors hold. " +
		"These rounds could not tell; a sweep with --profiles current can."
}

// SweepStep says how to apply the pick, or how to get one.
func SweepStep(s *sweepstats.Summary) Step {
	switch {
	case needsNoChange(s):
		return Step{Text: leaveAlone}
	case s.Pick != nil && !s.Interrupted:
		text := "Save this profile as pick.toml, and apply it."
		if first := beforePinning(s); first != "" {
			text = first + " To pin the clocks all the same, save this profile as pick.toml, and apply it."
		}
		return Step{Text: text, File: s.Pick.TOML, Command: "sudo jetlag clocks apply pick.toml"}
	case len(s.Doubts) > 0:
		return Step{Text: s.Doubts[0].Next}
	case s.Verdict == analysis.Fail:
		return Step{Text: afterAllFailed(s)}
	case s.Interrupted || !s.Complete:
		return Step{Text: "Sweep again, and let it reach its end."}
	}
	return Step{Text: "These frames could not settle it. Sweep again without --for and --frames, " +
		"so that jetlag sizes the rounds, or with longer rounds than these."}
}

func afterAllFailed(s *sweepstats.Summary) string {
	const ample = 0.8
	fastest := s.Fastest()
	switch {
	case fastest != nil && fastest.Margin.MedianShare() < ample:
		return fmt.Sprintf("Under max, the median frame takes only %.0f%% of the budget, so the trouble is with "+
			"the other frames. Record a run under max, and ask jetlag why about its misses.",
			100*fastest.Margin.MedianShare())
	case s.Search != nil && len(s.Manifest.Sweep.Search.EMCMHz) == 0:
		return "These clocks are not enough. Sweep again with --emc all, since a slower memory clock is " +
			"faster for some programs, or record a run under max, and ask jetlag why about its misses."
	}
	return "These clocks are not enough. Record a run under the fastest profile, and ask jetlag why about its misses."
}

// sweepStepInText is the next step for a terminal, where a command is handier than a file to save.
func sweepStepInText(s *sweepstats.Summary) []block.Block {
	if !hasPlan(s) {
		return nil
	}
	var l list
	i := slices.IndexFunc(s.Profiles, func(p *sweepstats.Profile) bool { return IsPick(s, p) })
	switch {
	case i < 0 || s.Interrupted || needsNoChange(s):
		l.paragraph("Next: %s", SweepStep(s).Text)
	case s.Search == nil:
		// The user has named the pick, and so knows how to apply it.
	case s.Pick.Name == record.UntouchedProfile:
		l.paragraph("Next: %s", leaveAlone)
	case beforePinning(s) != "":
		l.paragraph("Next: %s To pin the clocks all the same:", beforePinning(s))
		l.add(block.Line("  " + applyCommand(s.Profiles[i])))
	default:
		l.add(block.Line("Next: " + applyCommand(s.Profiles[i])))
	}
	return l
}

// applyCommand sets the clocks of a search's setting. It takes nothing but numbers from the file.
func applyCommand(p *sweepstats.Profile) string {
	command := "sudo jetlag clocks apply"
	switch base, _, _ := strings.Cut(p.Name, "+"); base {
	case record.FreedProfile:
		return command + " --gpu min..max --cpu-clock min..max"
	case record.FastestProfile:
		command += " max"
	}
	for _, c := range []struct{ inName, clock, flag string }{
		{"gpu=", "gpu", "--gpu"},
		{"emc=", "emc", "--emc"},
		{"cpu=", "cpu0", "--cpu-clock"},
	} {
		if strings.Contains(p.Name, c.inName) {
			command += fmt.Sprintf(" %s %g", c.flag, p.Pinned(c.clock))
		}
	}
	return command
}
