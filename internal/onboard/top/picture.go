package top

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis/recent"
	"jetlag/internal/report/wording"
)

// endless is the height of a snapshot that is printed whole.
const endless = 1 << 30

// picture returns no more than so many lines. The rows come first in its room, then their explanations, then their
// second lines, and last the single sensors.
func (c canvas) picture(s *Snapshot, height int) []line {
	head := []line{c.titleBar(s)}
	const leastForSensors = 10
	if height >= leastForSensors {
		head = append(head, c.hardwareLines(&s.Hardware)...)
	}
	body := c.framesLines(s, height-len(head))
	if details := c.detailLines(&s.Hardware); len(head)+len(details)+len(body) <= height {
		head = append(head, details...)
	}
	all := slices.Concat(head, body)
	return all[:min(len(all), height)]
}

func (c canvas) titleBar(s *Snapshot) line {
	facts := "up " + wording.Age(s.UpS)
	if s.PowerMode != "" {
		facts = "mode " + s.PowerMode + ", " + facts
	}
	end := line{{banner, "  " + facts + " "}}
	model := strings.NewReplacer("NVIDIA ", "", " Engineering Reference", "", " Developer Kit", "").Replace(s.Model)
	start, used := c.cut(inked(banner, " jetlag top  "+s.Board+"  "+model), c.width-c.widthOf(end))
	return join(start, inked(banner, strings.Repeat(" ", max(c.width-used-c.widthOf(end), 0))), end)
}

// paragraph breaks a text at its spaces.
func (c canvas) paragraph(i ink, text string) (lines []line) {
	for word := range strings.FieldsSeq(text) {
		if n := len(lines); n > 0 && c.widthOf(lines[n-1])+1+c.widthOf(inked(i, word)) <= c.width {
			lines[n-1][0].text += " " + word
		} else {
			lines = append(lines, inked(i, word))
		}
	}
	return lines
}

const howToRecord = "For the agent to record a program, start that under jetlag watch, " +
	"or with the lines that jetlag preload --systemd or --compose prints."

func (c canvas) framesLines(s *Snapshot, height int) []line {
	f := s.Frames
	if f == nil {
		return slices.Concat([]line{c.rule(inked(caution, "frames unknown"), nil)},
			c.paragraph(yellow, s.NoFrames+"."), []line{nil}, c.paragraph(plain, howToRecord))
	}
	lines := []line{c.rule(headline(f), nil)}
	const mostProblems, linesEach = 2, 2
	for i, problem := range f.Problems {
		text := c.paragraph(red, problem)
		if height < endless/2 {
			if i >= mostProblems {
				break
			}
			text = text[:min(len(text), linesEach)]
		}
		lines = append(lines, text...)
	}
	if len(f.Rows) == 0 {
		return append(lines, c.paragraph(plain, howToRecord)...)
	}
	t := c.newTable(f.Rows)
	lines = append(lines, t.heading())
	return append(lines, t.body(f, height-len(lines))...)
}

// headline counts all the rows, since not all may fit.
func headline(f *Frames) (l line) {
	add := func(i ink, text string) {
		if len(l) > 0 {
			l = append(l, stroke{plain, ", "})
		}
		l = append(l, stroke{i, text})
	}
	if n := len(f.Problems); n == 1 {
		add(alarm, "1 PROBLEM")
	} else if n > 1 {
		add(alarm, fmt.Sprint(n, " PROBLEMS"))
	}
	for _, state := range recent.States {
		if count := f.States[state]; count > 0 && state.IsFault() {
			add(lookOf(state).text, strings.ToUpper(wording.StateCount(state, count)))
		} else if count > 0 {
			add(lookOf(state).text, wording.StateCount(state, count))
		}
	}
	if f.count() == 0 {
		add(yellow, "the agent has no frames of the last 5 minutes")
	}
	return l
}

// body shows as many rows as fit, and as much of each as there is then room for.
func (t table) body(f *Frames, height int) (lines []line) {
	// In a crowd, the worst are still explained.
	const leastExplained = 3
	explanations := make([]line, len(f.Rows))
	explained := 0
	for i := range f.Rows {
		if text := t.explanation(&f.Rows[i]); text != nil && explained < max(height-len(f.Rows), leastExplained) {
			explanations[i] = text
			explained++
		}
	}
	secondLines := 0
	if !t.isWide() && t.cause > 0 && height < endless/2 {
		secondLines = height - len(f.Rows) - explained - min(f.Skipped, 1)
	}
	below := f.count() - f.Skipped
	for i := range f.Rows {
		own := []line{t.row(&f.Rows[i])}
		if secondLines > 0 && f.Rows[i].History != "" && f.Rows[i].State != recent.Ended {
			secondLines--
			own = append(own, t.secondLine(&f.Rows[i]))
		}
		if explanations[i] != nil {
			own = append(own, explanations[i])
		}
		room := height - len(lines) - min(below-1+f.Skipped, 1) // What is left out needs a line that counts it.
		if room <= 0 && i > 0 {
			break
		}
		lines = append(lines, own[:min(len(own), max(room, 1))]...)
		below--
	}
	if f.Skipped > 0 {
		return append(lines, inked(yellow, fmt.Sprintf("%d above, and %d more below", f.Skipped, below)))
	}
	if below > 0 {
		return append(lines, inked(faint, fmt.Sprintf("%d more below, none of them worse", below)))
	}
	return lines
}

// unanswered takes the place of figures that have grown old.
func (c canvas) unanswered(board string, seconds float64, reason error) []line {
	lines := []line{
		c.left(inked(banner, " jetlag top  "+board), c.width),
		nil,
		inked(alarm, "NO ANSWER for "+wording.Age(seconds)),
	}
	if reason != nil {
		lines = append(lines, c.paragraph(plain, reason.Error()+".")...)
	}
	return lines
}

func (c canvas) drawAll(lines []line) (drawn []string) {
	for _, l := range lines {
		drawn = append(drawn, c.draw(l))
	}
	return drawn
}
