package probestats

import (
	"strings"

	"jetlag/internal/sys/termtext"
)

// A sentence is kept as the format and arguments of [termtext.Notation.Sprintf],
// so that each view can choose its signs.
type sentence struct {
	format string
	args   []any
}

func worded(n termtext.Notation, sentences []sentence) []string {
	var texts []string
	for _, s := range sentences {
		texts = append(texts, n.Sprintf(s.format, s.args...))
	}
	return texts
}

func (s *Summary) advise(format string, args ...any) {
	s.advice = append(s.advice, sentence{format, args})
	s.Advice = append(s.Advice, termtext.ASCIISigns.Sprintf(format, args...))
}

// AdviceIn returns the advice in a view's notation.
func (s *Summary) AdviceIn(n termtext.Notation) []string { return worded(n, s.advice) }

func (s *Section) say(format string, args ...any) {
	s.answer = append(s.answer, sentence{format, args})
	s.Answer = strings.TrimSpace(s.Answer + " " + termtext.ASCIISigns.Sprintf(format, args...))
}

// AnswerIn returns the answer in a view's notation.
func (s *Section) AnswerIn(n termtext.Notation) string {
	return strings.TrimSpace(strings.Join(worded(n, s.answer), " "))
}
