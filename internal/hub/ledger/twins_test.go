package ledger

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/record"
)

// A name is the boards that send under one name.
type name struct {
	first Board
	twins Twins
	apart map[string]Run // of the first
}

func newName() *name { return &name{twins: Twins{}, apart: map[string]Run{}} }

// A source is a run that makes so many frames a second.
type source struct {
	run, serial, boot string
	rate              int64
}

// hear takes what a run said after so many seconds, at a time in seconds. Second 0 is its manifest.
func (n *name) hear(s source, second int64, at float64) {
	b := &record.Batch{Run: s.run, Seq: uint64(second)}
	if second == 0 {
		b.Manifest = &record.Manifest{Host: record.Host{Serial: s.serial, BootID: s.boot}}
	} else {
		b.Standing = &record.Standing{AtUS: second * 1e6, Frames: second * s.rate}
	}
	account, _ := Tell(b, time.Unix(1e9, int64(at*1e9)))
	for _, r := range n.first.Retire(func(id string) bool { return id == s.run }) {
		n.apart[r.ID] = n.apart[r.ID].Join(r)
	}
	if n.first.Find(s.run) == nil {
		n.first.Admit(n.apart[s.run].Join(Run{ID: s.run}))
	}
	twin, whole := n.first.PassOn(account, n.twins)
	if twin == "" {
		n.first.Add(account)
		return
	}
	if n.twins[twin] == nil {
		n.twins[twin] = new(Board)
	}
	if n.twins[twin].Find(s.run) == nil {
		n.twins[twin].Admit(Run{ID: s.run})
	}
	n.twins[twin].Add(whole)
}

// live has runs begin at a time, and send for ten seconds.
func (n *name) live(from float64, sources ...source) {
	for second := range int64(11) {
		for i, s := range sources {
			n.hear(s, second, from+float64(second)+float64(i)/10)
		}
	}
}

func (n *name) has(t *testing.T, want map[string]int64) {
	t.Helper()
	frames := map[string]int64{"": n.first.Total.Frames}
	for twin, b := range n.twins {
		frames[twin] = b.Total.Frames
	}
	if !maps.Equal(frames, want) {
		t.Errorf("the frames are %v, want %v", frames, want)
	}
}

func TestEachSerialNumberGetsItsOwnFramesWhateverComesLateOrTwice(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := newName()
		n.hear(source{run: "first", serial: "0a"}, 0, 0)
		for i, draw := range random.Perm(2 * 9 * 4) { // twice each of four batches of nine runs
			run := draw % 9
			serial := []string{"0a", "1b", "2/c"}[run%3]
			s := source{run: fmt.Sprint(run), serial: serial, boot: fmt.Sprint(run), rate: int64(1 + run)}
			n.hear(s, int64(draw/9%4), float64(7*i))
		}
		n.has(t, map[string]int64{"": 3 * (1 + 4 + 7), "1b": 3 * (2 + 5 + 8), "2_c": 3 * (3 + 6 + 9)})
		if runs := n.first.List(nil); t.Failed() || len(runs) > 4 {
			t.Fatalf("seed %d: the first lists %+v", seed, runs)
		}
	}
}

func TestBootsThatAreLiveTogetherAreTwins(t *testing.T) {
	for _, serial := range []string{"", "shared"} {
		n := newName()
		n.live(0,
			source{run: "a", serial: serial, boot: "aaaaaaaa-1", rate: 1},
			source{run: "b", serial: serial, boot: "bbbbbbbb-2", rate: 10},
			source{run: "c", serial: serial, boot: "cccccccc-3", rate: 100},
			source{run: "a2", serial: serial, boot: "aaaaaaaa-1", rate: 2})
		n.live(100, source{run: "b2", serial: serial, boot: "bbbbbbbb-2", rate: 20})
		n.has(t, map[string]int64{"": 30, "bbbbbbbb": 300, "cccccccc": 1000})
	}
}

func TestARebootIsNoTwinHoweverItsBacklogComes(t *testing.T) {
	// This is when the earlier boot's seconds from 11 on arrive, after the reboot at 12.
	for what, backlog := range map[string][]float64{
		"at once":       {15, 15, 15, 15, 15, 15},
		"slowly":        {13, 15, 17, 19, 21, 23},
		"a little fast": {13, 13.7, 14.4, 15.1, 15.8, 16.5},
		"in fits":       {13, 14, 14, 15, 15, 16},
	} {
		n := newName()
		before := source{run: "a", boot: "a", rate: 1}
		n.live(0, before)
		sent := 0
		for second := range int64(13) {
			now := float64(12 + second)
			for ; sent < len(backlog) && backlog[sent] < now; sent++ {
				n.hear(before, int64(11+sent), backlog[sent])
			}
			n.hear(source{run: "b", boot: "b", rate: 100}, second, now)
		}
		t.Run(what, func(t *testing.T) { n.has(t, map[string]int64{"": 1216}) })
	}
}

func TestABoardKeepsItsRecordWhenItBeginsToGiveItsSerialNumber(t *testing.T) {
	n := newName()
	n.live(0, source{run: "a", boot: "a", rate: 1})
	n.live(20, source{run: "b", serial: "14", boot: "b", rate: 10})
	n.live(40, source{run: "c", serial: "14", boot: "c", rate: 100})
	n.has(t, map[string]int64{"": 1110})
}

func TestABoardShowsItsOwnRunAgainOnceALaterOneTurnsOutToBeATwins(t *testing.T) {
	n := newName()
	n.live(0, source{run: "own", serial: "1", boot: "a", rate: 1})
	other := source{run: "other", serial: "2", boot: "b", rate: 10}
	for second := int64(1); second < 30; second++ { // After an outage, its manifest comes late.
		n.hear(other, second, float64(100+second))
	}
	n.hear(other, 0, 130)
	if latest := n.first.View(fleet.ID{}, true).Latest; latest == nil || latest.ID != "own" {
		t.Errorf("it shows %+v", latest)
	}
	n.has(t, map[string]int64{"": 10, "2": 290})
}
