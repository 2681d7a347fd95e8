package console

import (
	"crypto/sha256"
	"encoding/hex"
)

const (
	groupData     = 200 // lines; Reed-Solomon over bytes allows 256 with the spare ones
	dataPerSpare  = 8
	fewestSpares  = 8
	mostDataLines = 327 * groupData // a line's count has 16 bits
)

// MaxBytes is the most that one dump carries.
const MaxBytes = mostDataLines * lineData

// A layout deals a dump's lines to its groups in turn, so that a burst of damage is shared among them.
// A group can be rebuilt from any of its lines, if they are as many as its data lines. All data lines come first.
type layout struct {
	groups       int
	data, spares int // of each group
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// layoutFor may round the number of data lines up.
func layoutFor(dataLines int) layout {
	dataLines = max(dataLines, 1)
	groups := divideUp(dataLines, groupData)
	data := divideUp(dataLines, groups)
	return layout{groups: groups, data: data, spares: max(divideUp(data, dataPerSpare), fewestSpares)}
}

func (l layout) dataLines() int { return l.groups * l.data }
func (l layout) lines() int     { return l.groups * (l.data + l.spares) }

// number returns the number of a group's line. Groups and shares count from 0, and lines from 1.
func (l layout) number(group, share int) int { return share*l.groups + group + 1 }

func (l layout) groupOf(number int) int { return (number - 1) % l.groups }

// dataOf returns a data line's part of the content.
func dataOf(content []byte, number int) []byte { return content[(number-1)*lineData:][:lineData] }

// idOf names a dump by its padded content, so the same content always gives the same lines.
func idOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:idWidth/2])
}
