package tegra

import (
	"strconv"
	"strings"
)

// userspace is the governor that holds whatever speed it was given. It forgets that speed when it
// is replaced, so the speed is part of its setting.
const userspace = "userspace"

type governor struct {
	choice
	speedFile string // "" where there is none
}

func (b *Board) governor(c cluster) *Knob {
	file := c.dir + "/scaling_governor"
	if !b.has(file) {
		return nil
	}
	return &Knob{
		Name:    c.name + ".governor",
		Kind:    Governor,
		board:   b,
		control: governor{choice: choice{file: file}, speedFile: b.first(c.dir + "/scaling_setspeed")},
		Choices: strings.Fields(b.read.optional(c.dir + "/scaling_available_governors")),
	}
}

func (g governor) paths() []string {
	if g.speedFile == "" {
		return []string{g.file}
	}
	return []string{g.file, g.speedFile}
}

func (g governor) read(k *Knob) (Setting, error) {
	now, err := g.choice.read(k)
	if now.Choice == userspace && g.speedFile != "" {
		if speed, err := k.board.read.hertz(g.speedFile, kilohertz); err == nil {
			now.Min = speed
			now.Max = speed
		}
	}
	return now, err
}

func (g governor) writes(k *Knob, to Setting) ([]Write, error) {
	if to.Choice != userspace || g.speedFile == "" || to.Max <= 0 || to.Min != to.Max {
		return g.choice.writes(k, to)
	}
	writes, err := g.choice.writes(k, Setting{Choice: userspace})
	if err != nil {
		return nil, err
	}
	return append(writes, Write{g.speedFile, strconv.FormatInt(int64(to.Max/kilohertz), 10)}), nil
}
