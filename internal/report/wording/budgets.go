package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// This file words the answer of a run whose pipelines and chains each have a budget of their own.

// mostNamed is how many pipelines or chains an answer names. The rest of the report has them all.
const mostNamed = 5

// isJudgedApart reports whether the answer goes by each pipeline and chain, and not by all frames together.
func isJudgedApart(s *analysis.Summary) bool {
	return s.Kind == record.WatchRun && s.Manifest.Budgets() != nil && s.AsRecorded == nil
}

// budgetSentences has one for each pipeline and chain that missed, the worst first, or else one for them all.
func budgetSentences(n termtext.Notation, s *analysis.Summary) (sentences []string) {
	all := s.Budgeted()
	for _, b := range all {
		if b.Misses+b.Missing() > 0 {
			sentences = append(sentences, missedSentence(n, b))
		}
	}
	if more := len(sentences) - mostNamed; more > 0 {
		return append(sentences[:mostNamed], fmt.Sprintf("%d more had misses too.", more))
	}
	if len(sentences) > 0 {
		return sentences
	}
	return []string{noMissSentence(n, s, all)}
}

func missedSentence(n termtext.Notation, b analysis.Subject) string {
	if b.Chain != nil {
		return ChainSentence(n, b.Chain)
	}
	budget := n.ExactSpan(b.BudgetUS) + " budget"
	frames := counted(b.Frames, "frame")
	absent := periodsWithNoFrame(b.Missing(), b.Frames)
	if b.Misses == 0 {
		return fmt.Sprintf("In %s, %s. The %s that came met its %s.", b.Name, absent, frames, budget)
	}
	return fmt.Sprintf("%s missed its %s in %s of %s (%.3g%%), at most %s in a row%s.", b.Name, budget,
		termtext.Count(b.Misses), frames, percent(b.Misses, b.Frames), termtext.Count(b.LongestMissRun),
		markIf(b.Missing() > 0, ", and "+absent))
}

func noMissSentence(n termtext.Notation, s *analysis.Summary, all []analysis.Subject) string {
	if len(all) == 0 {
		return "Nothing that has a budget made a frame."
	}
	var frames, messages int64
	for _, b := range all {
		if b.Chain != nil {
			messages += b.Frames
		} else {
			frames += b.Frames
		}
	}
	seen := counted(frames, "frame") + " and " + counted(messages, "message")
	switch {
	case messages == 0:
		seen = counted(frames, "frame")
	case frames == 0:
		seen = counted(messages, "message")
	}
	budgets := fmt.Sprintf("%d budgets", len(all))
	if len(all) == 1 {
		budgets = n.ExactSpan(all[0].BudgetUS) + " budget of " + all[0].Name
	}
	if isTroubled(s) || !isWhole(s) {
		return fmt.Sprintf("The %s on record met the %s.", seen, budgets)
	}
	return fmt.Sprintf("The %s held%s: no miss in %s.", budgets, markIf(s.Recording, " so far"), seen)
}

// isWhole reports whether nothing is lost of a run, nor of a chain that it is judged by.
func isWhole(s *analysis.Summary) bool {
	isPartial := func(b analysis.Subject) bool { return !b.Complete }
	return s.Complete && (s.Kind != record.WatchRun || !slices.ContainsFunc(s.Budgeted(), isPartial))
}

// notJudged names the pipelines that the budgets file leaves out, so that no pass seems to cover them.
func notJudged(s *analysis.Summary) (l list) {
	var names []string
	for _, own := range s.AllSeries() {
		if own.NotJudged {
			names = append(names, own.Name)
		}
	}
	if len(names) > 0 {
		l.paragraph("Not judged, for lack of a budget: %s.", firstFew(names))
	}
	return l
}

// whereItMissed names the pipelines with misses or missing frames, if one budget holds for several.
func whereItMissed(s *analysis.Summary) string {
	if s.Kind != record.WatchRun || len(s.Series) < 2 || s.AsRecorded != nil {
		return ""
	}
	cost := func(own *analysis.Series) int64 { return own.Misses + own.Missing }
	all := slices.DeleteFunc(slices.Clone(s.Series), func(own *analysis.Series) bool { return cost(own) == 0 })
	slices.SortStableFunc(all, func(x, y *analysis.Series) int { return cmp.Compare(cost(y), cost(x)) })
	var parts []string
	for _, own := range all {
		parts = append(parts, fmt.Sprintf("%s (%s)", own.Name, termtext.Count(cost(own))))
	}
	switch len(all) {
	case 0:
		return ""
	case 1:
		return " That was in " + all[0].Name + "."
	}
	return " That was in " + firstFew(parts) + "."
}

func firstFew(names []string) string {
	if more := len(names) - mostNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), more)
	}
	return strings.Join(names, ", ")
}
