package console

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"
	"time"

	"storj.io/infectious"
)

const (
	// bytesPerSecond is what 115200 baud carries, with a start and a stop bit.
	bytesPerSecond = 11520
	// A terminal ends each line with two bytes.
	printedLine = lineWidth + 2
	// noteBytes is set aside for the lines in plain words, other than the command.
	noteBytes = 5 * printedLine
)

// unsafeInNote is what a shell might act on, if a line were sent back to it without its #.
var unsafeInNote = regexp.MustCompile(`[^\w .,:/-]`)

// PrintTime returns how long so many bytes take at 115200 baud, in whole seconds.
func PrintTime(printed int64) time.Duration {
	return time.Duration((printed+bytesPerSecond-1)/bytesPerSecond) * time.Second
}

// Printed returns at most how many bytes a terminal gets for content of this size, up to [MaxBytes].
func Printed(size int, again Command) int64 {
	lines := layoutFor(divideUp(size, lineData)).lines() + 2*len(again.titles(""))
	return int64(lines*printedLine + len(again.note())*printedLine + noteBytes)
}

// Room returns the size of the most content that can be printed within so many bytes. It may be 0.
func Room(printed int64, again Command) int {
	// Rounding makes a few smaller sizes take more lines than a larger one, by less than this.
	slack := func(lines int) int64 { return int64(2 * (layoutFor(lines).groups - 1) * printedLine) }
	lines := sort.Search(mostDataLines, func(lines int) bool {
		return Printed((lines+1)*lineData, again)+slack(lines+1) > printed
	})
	return lines * lineData
}

// Sheet is a dump that is ready to print.
type Sheet struct {
	ID string

	layout layout
	all    []byte // each line's data, the spare ones too
}

// NewSheet takes at most [MaxBytes]. The reader gets them back with zeros at the end.
func NewSheet(content []byte) (*Sheet, error) {
	if len(content) > MaxBytes {
		return nil, fmt.Errorf("a dump carries at most %d bytes", MaxBytes)
	}
	l := layoutFor(divideUp(len(content), lineData))
	s := &Sheet{layout: l, all: make([]byte, l.lines()*lineData)}
	copy(s.all, content)
	s.ID = idOf(s.all[:l.dataLines()*lineData])
	code, err := infectious.NewFEC(l.data, l.data+l.spares)
	if err != nil {
		return nil, err
	}
	for group := range l.groups {
		var data []byte
		for share := range l.data {
			data = append(data, dataOf(s.all, l.number(group, share))...)
		}
		err := code.Encode(data, func(share infectious.Share) {
			copy(dataOf(s.all, l.number(group, share.Number)), share.Data)
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Print writes the dump, or only some of its lines. holds says in a few plain words what is in it.
func (s *Sheet) Print(w io.Writer, board, holds string, again Command, only Ranges) error {
	total := s.layout.lines()
	if only == nil {
		only = Ranges{{1, total}}
	} else if last := only[len(only)-1].Last; last > total {
		return fmt.Errorf("there is no line %d: dump %s has %d", last, s.ID, total)
	}
	out := bufio.NewWriter(w)
	say := func(lines ...string) { fmt.Fprintln(out, strings.Join(lines, "\n")) }
	titles := again.titles(s.ID)
	say(fmt.Sprintf("# Dump %s holds %.58s.", s.ID, holds))
	say(fmt.Sprintf("# It is from %.65s.", unsafeInNote.ReplaceAllString(board, "_")))
	takes := PrintTime(int64(only.Count() * printedLine))
	say(fmt.Sprintf("# Printing %d of its %d lines takes %v at 115200 baud.", only.Count(), total, takes))
	say(titles...)
	for _, r := range only {
		for number := r.First; number <= r.Last; number++ {
			data := [lineData]byte(dataOf(s.all, number))
			say(line{id: s.ID, number: number, count: s.layout.dataLines(), data: data}.String())
		}
	}
	say(titles...)
	say(fmt.Sprintf("# End of dump %s. Save the log of this terminal for jetlag receive.", s.ID))
	say("# If that asks for lines, add its --lines to this command, on one line:")
	say(again.note()...)
	return out.Flush()
}
