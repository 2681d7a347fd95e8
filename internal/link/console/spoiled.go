package console

import (
	"maps"
	"slices"
)

// fewestSpoiled is more lines than noise would give one wrong id, and fewer than the shortest dump has.
const fewestSpoiled = 5

// LineWidth is how many characters a line has.
const LineWidth = lineWidth

// Spoiled tells of a dump's lines that begin as they should, and cannot be read.
type Spoiled struct {
	ID    string
	Lines int
	// CutAt is the length to which most of them were cut. It is 0 if they were spoiled in other ways.
	CutAt int
}

// spoiledLines counts lines by their dump's id, and by their length.
type spoiledLines map[string]*[lineWidth + 1]int

func (s spoiledLines) add(start string) {
	if !anyHead.MatchString(start) {
		return
	}
	id := start[len(mark):][:idWidth]
	if s[id] == nil && len(s) < 10*MaxDumps {
		s[id] = new([lineWidth + 1]int)
	}
	if byLength := s[id]; byLength != nil {
		byLength[len(start)]++
	}
}

// Spoiled returns the dumps that have several such lines, whether or not any of their other lines could be read.
func (r *Reader) Spoiled() (all []Spoiled) {
	for _, id := range slices.Sorted(maps.Keys(r.spoiled)) {
		byLength := r.spoiled[id][:]
		s := Spoiled{ID: id}
		for _, lines := range byLength {
			s.Lines += lines
		}
		// A window cuts at one column, but a time stamp before the line may vary in its width by a little.
		commonest := slices.Index(byLength, slices.Max(byLength))
		if commonest < lineWidth && 3*byLength[commonest] > s.Lines {
			s.CutAt = commonest
		}
		if s.Lines >= fewestSpoiled {
			all = append(all, s)
		}
	}
	return all
}
