package console

import (
	"cmp"
	"slices"

	"storj.io/infectious"
)

// Dump is what the logs have of one dump.
type Dump struct {
	ID string

	title  title
	layout layout
	held   []bool // by number; nil if only the title was found
	all    []byte
}

// Again returns the command that prints the dump again, or nil if its title was spoiled.
func (d *Dump) Again() Command { return d.title.command() }

// Lines returns how many of its lines were found, and how many it has. Both are 0 if only its title was found.
func (d *Dump) Lines() (found, total int) {
	for _, held := range d.held {
		if held {
			found++
		}
	}
	return found, d.layout.lines()
}

func (d *Dump) shares(group int) (shares []infectious.Share) {
	for share := range d.layout.data + d.layout.spares {
		if number := d.layout.number(group, share); d.held[number] {
			shares = append(shares, infectious.Share{Number: share, Data: dataOf(d.all, number)})
		}
	}
	return shares
}

// Content returns the dump's bytes, with zeros where they cannot be rebuilt. whole says that they match its id.
func (d *Dump) Content() (content []byte, whole bool) {
	l := d.layout
	code, err := infectious.NewFEC(l.data, l.data+l.spares)
	if err != nil { // no line has told the layout
		return nil, false
	}
	content = slices.Clone(d.all[:l.dataLines()*lineData])
	whole = true
	for group := range l.groups {
		err := code.Rebuild(d.shares(group), func(s infectious.Share) {
			copy(dataOf(content, l.number(group, s.Number)), s.Data)
		})
		whole = whole && err == nil
	}
	return content, whole && idOf(content) == d.ID
}

// Wanted returns the fewest lines that would make the dump whole.
// They come from the longest gaps, and so are quick to type.
func (d *Dump) Wanted() Ranges {
	short := make([]int, d.layout.groups)
	for group := range short {
		short[group] = d.layout.data - len(d.shares(group))
	}
	var gaps, wanted Ranges
	for number := 1; number < len(d.held); number++ {
		if !d.held[number] {
			gaps = append(gaps, Range{number, number})
		}
	}
	gaps = gaps.joined()
	slices.SortStableFunc(gaps, func(a, b Range) int { return cmp.Compare(b.Last-b.First, a.Last-a.First) })
	for _, gap := range gaps {
		for number := gap.First; number <= gap.Last; number++ {
			if group := d.layout.groupOf(number); short[group] > 0 {
				short[group]--
				wanted = append(wanted, Range{number, number})
			}
		}
	}
	return wanted.joined()
}
