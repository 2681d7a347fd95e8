package tegra

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// lock is a clock that debugfs can pin: an override on a TK1 or TX1, or the BPMP firmware's lock.
type lock struct {
	stateFile, requestFile, rateFile string

	rateFirst bool   // the rate can be staged, so that the lock never engages at a stale one
	haltFile  string // of a memory manager that overrules the lock unless it is halted
}

// maxHolds bounds a release, should the state never fall to 0.
const maxHolds = 256

func (l lock) paths() []string { return []string{l.requestFile, l.stateFile} }

func (l lock) held(k *Knob) (bool, error) {
	state, err := k.board.read.number(l.stateFile)
	return state != 0, err
}

func (l lock) read(k *Knob) (Setting, error) {
	if held, err := l.held(k); !held {
		return Setting{}, err
	}
	rate, err := k.board.read.hertz(l.rateFile, hertz)
	if err == nil && rate == 0 {
		err = fmt.Errorf("%s is locked, but %s holds 0", k.Name, l.rateFile)
	}
	return Setting{Min: rate, Max: rate}, err
}

// writes touches the state only to change it. The kernel counts each 1 that is written to an override,
// and warns of a 0 too many.
func (l lock) writes(k *Knob, to Setting) ([]Write, error) {
	if to.Choice != "" || to.Min != to.Max || to.Min < 0 {
		return nil, fmt.Errorf("%s cannot be set to %s: it can only be pinned to one rate, or released", k.Name, to)
	}
	held, err := l.held(k)
	if err != nil {
		return nil, err
	}
	if to == (Setting{}) {
		if !held {
			return nil, nil
		}
		return []Write{{l.stateFile, "0"}}, nil
	}
	writes := []Write{{l.requestFile, strconv.FormatInt(int64(to.Max), 10)}}
	if !held {
		writes = append(writes, Write{l.stateFile, "1"})
	}
	if !l.rateFirst {
		slices.Reverse(writes)
	}
	return writes, nil
}

func (l lock) set(k *Knob, to Setting) error {
	if to == (Setting{}) {
		return l.release(k)
	}
	if l.haltFile != "" && k.board.read.optional(l.haltFile) == "0" {
		// The lock would read back well and do nothing. To leave one as it was found is no fault.
		if now, err := l.read(k); err != nil || now == to {
			return err
		}
		return fmt.Errorf("%s cannot be locked while %s is 0; turn emc.manager off first", k.Name, l.haltFile)
	}
	old, _ := k.board.read.hertz(l.rateFile, hertz)
	if err := k.writeAndConfirm(to, func(got Setting) bool { return got != Setting{} }); err != nil {
		return err
	}
	if !k.IgnoresHeat {
		l.awaitRate(k, old, to.Max)
	}
	return nil
}

// awaitRate outlasts the firmware's old rate, which an Orin Nano shows for 4 ms after the write has returned.
// It gives up without an error, since the request may round to that very rate.
func (l lock) awaitRate(k *Knob, old, asked Hertz) {
	for pause := time.Millisecond; pause <= 16*time.Millisecond; pause *= 2 {
		if now, err := k.board.read.hertz(l.rateFile, hertz); err != nil || now == asked || now != old {
			return
		}
		time.Sleep(pause)
	}
}

// release counts the state down, since it reads 1 however often it was raised.
func (l lock) release(k *Knob) error {
	for range maxHolds {
		if err := k.write(Setting{}); err != nil {
			return err
		}
		if held, err := l.held(k); !held {
			return err
		}
	}
	return fmt.Errorf("%s is still locked after %d writes of 0 to %s; reboot to release it",
		k.Name, maxHolds, l.stateFile)
}
