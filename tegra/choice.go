package tegra

import (
	"fmt"
	"slices"
	"strings"
)

// choice is a knob of one file that holds one word.
type choice struct {
	file    string
	on, off string // a switch's words for On and Off; a governor has none
}

func (b *Board) newSwitch(name string, kind Kind, file, on, off string) *Knob {
	control := choice{file: file, on: on, off: off}
	return &Knob{Name: name, Kind: kind, Choices: []string{On, Off}, board: b, control: control}
}

func (c choice) paths() []string { return []string{c.file} }

func (c choice) read(k *Knob) (Setting, error) {
	word, err := k.board.read.text(c.file)
	switch {
	case err != nil:
		return Setting{}, err
	case word == "":
		return Setting{}, fmt.Errorf("%s is empty", c.file)
	case c.on == "":
		return Setting{Choice: word}, nil
	case word == c.on:
		return Setting{Choice: On}, nil
	case word == c.off:
		return Setting{Choice: Off}, nil
	}
	return Setting{}, fmt.Errorf("%s holds %.40q, which is neither %s nor %s", c.file, word, c.on, c.off)
}

// writes has nothing for a choice that is already made: a kernel may refuse to wake a core twice.
func (c choice) writes(k *Knob, to Setting) ([]Write, error) {
	if now, err := c.read(k); err == nil && now == to {
		return nil, nil
	}
	if to.Choice == "" || to.Min != 0 || to.Max != 0 {
		return nil, fmt.Errorf("%s takes a choice, not a frequency", k.Name)
	}
	if k.Kind == RailGating && to.Choice == On && !slices.Contains(k.Choices, On) {
		return nil, fmt.Errorf("%s cannot be on, since this module's GPU shares its rail with the CPU: "+
			"leave rail_gating out", k.Name)
	}
	if len(k.Choices) > 0 && !slices.Contains(k.Choices, to.Choice) {
		return nil, fmt.Errorf("%s cannot be set to %q: choose from %s",
			k.Name, to.Choice, strings.Join(k.Choices, ", "))
	}
	word := to.Choice
	switch {
	case c.on != "" && word == On:
		word = c.on
	case c.on != "":
		word = c.off
	}
	return []Write{{c.file, word}}, nil
}

// set does not confirm the userspace governor's speed, which reads as the limits allow it.
func (c choice) set(k *Knob, to Setting) error {
	return k.writeAndConfirm(to, func(got Setting) bool { return got.Choice == to.Choice })
}
