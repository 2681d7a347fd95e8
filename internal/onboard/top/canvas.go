package top

import (
	"math"
	"strings"

	"jetlag/internal/report/live"
)

// An ink is the parameters of a terminal's code for colours.
type ink string

const (
	plain   ink = ""
	bold    ink = "1"
	faint   ink = "2"
	red     ink = "1;31"
	green   ink = "32"
	yellow  ink = "33"
	cyan    ink = "36"
	alarm   ink = "1;37;41"
	caution ink = "30;43"
	banner  ink = "30;46"
)

// A stroke is text in one ink. It may be anybody's, until a canvas has drawn it.
type stroke struct {
	ink  ink
	text string
}

// A line is strokes, from left to right.
type line []stroke

func inked(i ink, text string) line { return line{{i, text}} }

func spaces(n int) line { return inked(plain, strings.Repeat(" ", max(n, 0))) }

func join(parts ...line) (whole line) {
	for _, part := range parts {
		whole = append(whole, part...)
	}
	return whole
}

// A canvas draws lines for a terminal.
type canvas struct {
	live.Style
	width int
}

// sign picks one of two ways to draw something.
func (c canvas) sign(unicode, ascii string) string {
	if c.Unicode {
		return unicode
	}
	return ascii
}

// cut makes a line harmless to a terminal and no wider than width, and returns how wide it then is.
func (c canvas) cut(l line, width int) (fitted line, used int) {
	for _, s := range l {
		words := strings.TrimRight(s.text, " ")
		shown := live.Fit(words, max(width-used, 0), c.Unicode)
		isWhole := shown == live.Fit(words, math.MaxInt32, c.Unicode)
		used += live.Cells(shown)
		blanks := max(min(len(s.text)-len(words), width-used), 0)
		used += blanks
		fitted = append(fitted, stroke{s.ink, shown + strings.Repeat(" ", blanks)})
		if !isWhole {
			break
		}
	}
	return fitted, used
}

func (c canvas) widthOf(l line) int {
	_, used := c.cut(l, math.MaxInt32)
	return used
}

// left and right make a line exactly so wide.
func (c canvas) left(l line, width int) line {
	fitted, used := c.cut(l, width)
	return join(fitted, spaces(width-used))
}

func (c canvas) right(l line, width int) line {
	fitted, used := c.cut(l, width)
	return join(spaces(width-used), fitted)
}

// draw returns a line as the terminal takes it.
func (c canvas) draw(l line) string {
	var out strings.Builder
	fitted, _ := c.cut(l, c.width)
	for _, s := range fitted {
		if c.Colour && s.ink != plain && s.text != "" {
			out.WriteString("\x1b[" + string(s.ink) + "m" + s.text + "\x1b[m")
		} else {
			out.WriteString(s.text)
		}
	}
	return strings.TrimRight(out.String(), " ")
}

// rule goes across the screen, with a title, and with a remark at its end if there is room.
func (c canvas) rule(title, remark line) line {
	dashes := func(n int) line { return inked(faint, strings.Repeat(c.sign("─", "-"), max(n, 0))) }
	start := join(dashes(2), spaces(1), title, spaces(1))
	end := join(spaces(1), remark, spaces(1), dashes(2))
	if len(remark) == 0 || c.widthOf(start)+c.widthOf(end) >= c.width {
		end = nil
	}
	return join(start, dashes(c.width-c.widthOf(start)-c.widthOf(end)), end)
}

// gauge is a bar that is filled to a share of its width.
func (c canvas) gauge(share float64, width int, i ink) line {
	const brackets = 2
	room := max(width-brackets, 0)
	filled := int(math.Ceil(min(max(share, 0), 1) * float64(room)))
	return line{
		{faint, "["},
		{i, strings.Repeat(c.sign("■", "|"), filled)},
		{faint, strings.Repeat(c.sign("·", " "), room-filled) + "]"},
	}
}

// inkOf warns as a share of some limit comes near to all of it.
func inkOf(share float64) ink {
	switch {
	case share >= 0.95:
		return red
	case share >= 0.8:
		return yellow
	}
	return green
}

// name shortens a name in its middle, since those of ROS 2 callbacks differ at their end.
func (c canvas) name(name string, width int) string {
	runes := []rune(live.Fit(name, math.MaxInt32, c.Unicode))
	gap := c.sign("…", "~")
	shown := string(runes)
	for keep := min(len(runes), width) - 1; live.Cells(shown) > width && keep >= 0; keep-- {
		shown = string(runes[:keep-keep/2]) + gap + string(runes[len(runes)-keep/2:])
	}
	return shown
}
