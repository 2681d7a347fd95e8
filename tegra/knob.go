package tegra

import (
	"fmt"
	"strings"
	"time"
)

// Kind says what a knob controls.
type Kind string

// The kinds of knob. The first four are clocks; the others take a [Setting.Choice].
const (
	GPUClock      Kind = "gpu-clock"
	MemoryClock   Kind = "memory-clock"
	CPUClock      Kind = "cpu-clock"
	VideoClock    Kind = "video-clock" // of Thor's video engines, which are part of its GPU
	Governor      Kind = "governor"
	RailGating    Kind = "rail-gating"    // On: an idle GPU is powered off
	GPUPower      Kind = "gpu-power"      // On: the driver may suspend the GPU. See [Board.WakeSwitches]
	CPUIdle       Kind = "cpu-idle"       // On: the core may enter this idle state
	Hotplug       Kind = "hotplug"        // On: a TK1 or TX1 parks and wakes cores by itself
	CoreParking   Kind = "core-parking"   // On: the core is offline. Only beside Hotplug, whose Off wakes none
	MemoryManager Kind = "memory-manager" // On: JetPack 6 moves the memory clock, even while it is locked
)

// The choices of a switch. On is always the one that saves power.
const (
	On  = "on"
	Off = "off"
)

// Setting is a knob's position. A clock with limits has Min, which may be 0, and Max. A lock has
// Min == Max while it is locked, and the zero Setting when released. Other knobs have Choice;
// the "userspace" governor also has the speed that it holds, as Min == Max.
type Setting struct {
	Min    Hertz  `json:"min_hz,omitempty"`
	Max    Hertz  `json:"max_hz,omitempty"`
	Choice string `json:"choice,omitempty"`
}

// String gives the setting as "on", "released", "852MHz" or "306MHz to 1020MHz".
func (s Setting) String() string {
	switch {
	case s.Choice != "" && s.Max != 0:
		return fmt.Sprintf("%s at %s", s.Choice, s.Max)
	case s.Choice != "":
		return s.Choice
	case s == Setting{}:
		return "released"
	case s.Min == s.Max:
		return s.Max.String()
	}
	return fmt.Sprintf("%s to %s", s.Min, s.Max)
}

// Write is one write to a kernel file.
type Write struct{ Path, Text string }

// Knob is one thing that can be set. It comes from [Board.Knobs].
type Knob struct {
	Name            string // stable: "gpu", "emc", "cpu0" (a cluster, by its first core), "cpu3.idle1"
	Kind            Kind
	Steps           []Hertz // ascending; empty if the kernel has no table
	Lowest, Highest Hertz   // the hardware's range; 0 if the kernel does not tell
	Choices         []string
	Lock            bool // it can only be pinned or released
	IgnoresHeat     bool // while it is locked, the thermal caps do not apply

	board   *Board
	control control
	sensors []Sensor // of a clock
	cores   []int    // of a CPU clock
}

// control is one way in which kernel files make a knob.
type control interface {
	paths() []string
	read(k *Knob) (Setting, error)
	writes(k *Knob, to Setting) ([]Write, error)
	set(k *Knob, to Setting) error
}

// Paths returns the files that Set may write.
func (k *Knob) Paths() []string { return k.control.paths() }

// Writable says why Set would be refused, without writing.
func (k *Knob) Writable() error {
	for _, path := range k.Paths() {
		if err := k.board.files.Writable(path); err != nil {
			return err
		}
	}
	return nil
}

// Read returns the present setting. From Linux 5.10 on, limits are the effective ones, and so are
// lower than what was set while the knob is [Knob.Throttled]. A lock gives its bus's live rate.
func (k *Knob) Read() (Setting, error) { return k.control.read(k) }

// Writes returns what Set would write now, in order. Set repeats a release as often as the lock was taken.
func (k *Knob) Writes(to Setting) ([]Write, error) { return k.control.writes(k, to) }

// Set writes a setting, and waits up to a second for it to read back. It rolls nothing back, but
// wherever it stops, a Set of the old setting undoes it.
//
// Limits may end up lower while the knob is throttled. A lock's rate is not checked, since the kernel
// rounds it and the bus may have other needs: the clock's sensor tells what was achieved.
func (k *Knob) Set(to Setting) error { return k.control.set(k, to) }

func (k *Knob) write(to Setting) error {
	writes, err := k.Writes(to)
	if err != nil {
		return err
	}
	for _, write := range writes {
		if err := k.board.files.Write(write.Path, write.Text); err != nil {
			return fmt.Errorf("setting %s to %s: %w", k.Name, to, err)
		}
	}
	return nil
}

// longestPause ends a series of doubling pauses that add up to a second.
const longestPause = 512 * time.Millisecond

// writeAndConfirm polls, because Linux 5.10 applies CPU limits some time after the write.
func (k *Knob) writeAndConfirm(to Setting, took func(got Setting) bool) error {
	if err := k.write(to); err != nil {
		return err
	}
	for pause := time.Millisecond; ; pause *= 2 {
		got, err := k.Read()
		switch {
		case err != nil:
			return fmt.Errorf("reading %s back: %w", k.Name, err)
		case took(got):
			return nil
		case pause > longestPause:
			return fmt.Errorf("%s was set to %s, but reads back as %s from %s; something else may be holding it",
				k.Name, to, got, strings.Join(k.Paths(), " and "))
		}
		time.Sleep(pause)
	}
}
