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
	// A thread that has seemed busy for so long is looked up in /proc. So many looks in a row show that it is asleep.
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
		if state := statOf(call.Thread).State; state != 'S' && state != 0 {
			told.asleep = 0
		}
	}
	if told.asleep == asleepLooks {
		call.Flags |= calls.Unseen
	}
	if plausible && told != p.spells[place] {
		deliver(&call)
	}
	p.spells[place] = told
	return phase >= spellEnded
}

// decodeSpell may read some fields of a later state. The spell is then told again.
func (p *process) decodeSpell(s *spell, phase uint32) (call calls.Call, plausible bool) {
	call = instant(p.taker(p.threadIDs.here(int(s.thread&mostTID))), calls.Spell, time.Duration(s.start))
	call.Waker = p.threadIDs.here(int(s.giver & mostTID))
	call.At = time.Duration(s.givenAt)
	call.Site = s.site
	call.CPUBefore = time.Duration(uint32(s.chores))
	now := mono.Now()
	const ofStart = calls.AfterSleep | calls.Polling
	switch phase {
	case spellBusy, spellHeld:
		call.Flags = calls.Flags(s.flags)&ofStart | calls.Unfinished
		call.End = now
	case spellFramed:
		call.Flags = calls.Framed
	default:
		const ofEnd = calls.Reply | calls.Sleeping | calls.Last
		call.Flags = calls.Flags(s.flags) & (ofStart | ofEnd | calls.Restless | calls.Vigil)
		call.Object = uint64(s.aside)
		call.End = time.Duration(s.end)
	}
	return call, call.At >= 0 && call.At <= call.Start && call.Start <= call.End && call.End <= now
}

// taker reads the name of each thread once.
func (p *process) taker(tid int) *calls.Thread {
	const most = 1024
	if len(p.takers) == most {
		clear(p.takers)
	}
	if p.takers[tid] == nil {
		t := &calls.Thread{Process: p.Process, TID: tid}
		t.Name = printable(statOf(t).Name)
		p.takers[tid] = t
	}
	return p.takers[tid]
}

// statOf is empty for a thread that has ended.
func statOf(t *calls.Thread) procstat.Stat {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/stat", t.Process.PID, t.TID))
	return procstat.Parse(text)
}
