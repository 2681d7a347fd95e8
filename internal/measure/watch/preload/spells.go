package preload

import (
	"fmt"
	"math/bits"
	"os"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/procstat"
)

const (
	// A thread that has seemed busy for longSpell is looked up in /proc, and is asleep if so many looks in a row say so.
	longSpell   = 200 * time.Millisecond
	asleepLooks = 4
)

// toldSpell is what has been delivered of a spell that has not ended.
type toldSpell struct {
	state  uint32
	asleep int // looks in a row
}

// drainSpells delivers the spells that are new or have changed, and frees the places of those that have ended.
func (p *process) drainSpells(deliver func(*calls.Call)) {
	for i := range p.shared.spellsTaken {
		word := &p.shared.spellsTaken[i]
		for taken := word.Load(); taken != 0; taken &= taken - 1 {
			bit := bits.TrailingZeros32(taken)
			if place := 32*i + bit; p.takeSpell(place, deliver) {
				delete(p.spells, place)
				p.shared.spells[place].state.Store(spellUnused)
				word.And(^(uint32(1) << bit))
			}
		}
	}
}

func (p *process) takeSpell(place int, deliver func(*calls.Call)) (ended bool) {
	shared := &p.shared.spells[place]
	state := shared.state.Load()
	phase := state % spellPhases
	told := p.spells[place]
	if phase == spellUnused || state == told.state && phase != spellBusy {
		return false
	}
	call, plausible := p.decodeSpell(shared, phase)
	if state != told.state {
		told = toldSpell{state: state}
	} else if told.asleep < asleepLooks && call.Took() > longSpell {
		told.asleep++
		if !sleeps(call.Thread) {
			told.asleep = 0
		}
	}
	if told.asleep == asleepLooks {
		call.Flags |= calls.Asleep
	}
	if plausible && told != p.spells[place] {
		deliver(&call)
	}
	p.spells[place] = told
	return phase >= spellEnded
}

// decodeSpell may read some fields of a later state. The spell is then told again.
func (p *process) decodeSpell(s *spell, phase uint32) (call calls.Call, plausible bool) {
	thread := &calls.Thread{Process: p.Process, TID: p.threadIDs.here(int(s.thread & mostTID))}
	call = instant(thread, calls.Spell, time.Duration(s.start))
	call.Waker = p.threadIDs.here(int(s.giver & mostTID))
	call.At = time.Duration(s.givenAt)
	call.Site = s.site
	now := mono.Now()
	switch phase {
	case spellBusy, spellHeld:
		call.Flags = calls.Unfinished
		call.End = now
	case spellFramed:
		call.Flags = calls.Framed
	default:
		call.Flags = calls.Flags(s.flags) & calls.Reply
		call.Object = uint64(s.aside)
		call.End = time.Duration(s.end)
	}
	return call, call.At >= 0 && call.At <= call.Start && call.Start <= call.End && call.End <= now
}

func sleeps(t *calls.Thread) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/stat", t.Process.PID, t.TID)) // it may have ended
	state := procstat.Parse(stat).State
	return state == 'S' || state == 0
}
