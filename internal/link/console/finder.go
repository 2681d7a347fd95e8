package console

import (
	"regexp"
	"strings"
)

const (
	// mostRowsBetween is how many rows may come between the pieces of a line: a kernel's warning with its call trace.
	mostRowsBetween = 100
	mostGuesses     = 64
)

// A kernel's message begins wherever the cursor is, and ends the row.
var kernelMessage = regexp.MustCompile(`(<\d>)?\[ *\d+\.\d{6}\].*`)

// A finder finds lines in rows, whatever is around them. It also joins the pieces of a line that was wrapped, or that
// a message broke. That is guesswork, which the checksum settles.
type finder struct {
	found   func(line)
	spoiled func(start string) // of a line that could not be joined
	newer   bool               // it has seen a line of a later format

	guesses []string // what the broken line may be so far; the first is its first piece alone
	waited  int      // rows since that piece
}

func (f *finder) take(row string) {
	if f.takeWhole(row) {
		f.giveUp()
	} else if len(f.guesses) > 0 {
		f.extend(lastWord(withoutMessage(row)))
	}
	if at := strings.LastIndex(row, mark); at >= 0 {
		f.begin(row[at:])
	} else if strings.Contains(row, "#") && lastWord(withoutMessage(row)) == "#" {
		f.begin("#")
	}
}

func (f *finder) takeWhole(row string) (found bool) {
	for {
		at := strings.IndexByte(row, '#')
		if at < 0 || len(row)-at < lineWidth {
			return found
		}
		text := row[at:][:lineWidth]
		found = f.try(text) || found
		f.newer = f.newer || !strings.HasPrefix(text, mark) && anyHead.MatchString(text)
		row = row[at+1:]
	}
}

func (f *finder) try(text string) bool {
	l, ok := parseLine(text)
	if ok {
		f.found(l)
	}
	return ok
}

func (f *finder) begin(text string) {
	end := 0
	for end < min(len(text), lineWidth) && inLine(text[end]) {
		end++
	}
	if _, whole := parseLine(text[:end]); !whole {
		f.giveUp()
		f.guesses = []string{text[:end]}
		f.waited = 0
	}
}

// giveUp ends the guesses at a broken line, if there is one.
func (f *finder) giveUp() {
	if len(f.guesses) > 0 {
		f.spoiled(f.guesses[0])
	}
	f.guesses = nil
}

func (f *finder) extend(piece string) {
	f.waited++
	if f.completes(piece) {
		f.guesses = nil
		return
	}
	if f.waited > mostRowsBetween {
		f.giveUp()
		return
	}
	for _, guess := range f.guesses {
		if piece != "" && len(guess)+len(piece) < lineWidth && len(f.guesses) < mostGuesses {
			f.guesses = append(f.guesses, guess+piece)
		}
	}
}

func (f *finder) completes(piece string) bool {
	// A message may have run on from the first piece, and a time stamp into the last, so each seam is tried.
	first := f.guesses[0]
	for seam := max(lineWidth-len(piece), 1); seam <= len(first) && seam < lineWidth; seam++ {
		if f.try(first[:seam] + piece[len(piece)-(lineWidth-seam):]) {
			return true
		}
	}
	for _, guess := range f.guesses[1:] {
		if len(guess)+len(piece) == lineWidth && f.try(guess+piece) {
			return true
		}
	}
	return false
}

func withoutMessage(row string) string { return kernelMessage.ReplaceAllString(row, "") }

// lastWord returns as much of a row's end as could be of a line.
func lastWord(row string) string {
	row = strings.TrimRight(row, " \t")
	start := len(row)
	for start > 0 && inLine(row[start-1]) {
		start--
	}
	return row[start:]
}

// inLine reports whether a line can hold a character.
func inLine(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-_.#", c) >= 0
}
