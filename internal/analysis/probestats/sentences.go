package probestats

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// A sentence is kept as a format and its arguments, so that each view can choose how to write the units.
type sentence struct {
	format string
	args   []any
}

// A span is a time in µs, as an argument of a sentence.
type span float64

func (s span) String() string { return termtext.Span(float64(s)) }

func (c *Case) p50Span(f record.Figure) span { return span(c.P50(f)) }
func (c *Case) p99Span(f record.Figure) span { return span(c.P99(f)) }

func worded(n termtext.Notation, sentences []sentence) []string {
	var texts []string
	for _, s := range sentences {
		args := slices.Clone(s.args)
		for i, arg := range args {
			if us, isSpan := arg.(span); isSpan {
				args[i] = n.Span(float64(us))
			}
		}
		texts = append(texts, fmt.Sprintf(s.format, args...))
	}
	return texts
}

func (s *Summary) advise(format string, args ...any) {
	s.advice = append(s.advice, sentence{format, args})
	s.Advice = append(s.Advice, fmt.Sprintf(format, args...))
}

// AdviceIn returns the advice in a view's notation.
func (s *Summary) AdviceIn(n termtext.Notation) []string { return worded(n, s.advice) }

func (s *Section) say(format string, args ...any) {
	s.answer = append(s.answer, sentence{format, args})
	s.Answer = strings.TrimSpace(s.Answer + " " + fmt.Sprintf(format, args...))
}

// AnswerIn returns the answer in a view's notation.
func (s *Section) AnswerIn(n termtext.Notation) string {
	return strings.TrimSpace(strings.Join(worded(n, s.answer), " "))
}
