package spool_test

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/record"
)

func TestAtTheCapDetailGoesFirstAndTheSecondsAroundMissesStay(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	r := b.begin("")
	var misses []time.Duration
	for second := range 3000 {
		r.second(second%500 == 100)
		if second%500 == 100 {
			misses = append(misses, b.now)
		}
		if use := diskUse(b.dir); use > b.cap {
			t.Fatalf("%d bytes after %d s", use, second)
		}
	}
	r.end()
	all := held(t, b.dir)
	gone := int64(0)
	for _, g := range b.given {
		if all[g.ID] != nil {
			continue
		}
		gone++
		nearMiss := slices.ContainsFunc(misses, func(at time.Duration) bool {
			return (g.at - at).Abs() <= 2*time.Second
		})
		if g.kind == record.KindManifest || nearMiss && g.kind != record.KindTally || g.at > b.now-time.Minute {
			t.Errorf("the %s of %v is gone", g.kind, g.at)
		}
	}
	// The sequence numbers show the other end each gap.
	usage := b.Usage()
	sent := b.drain()
	if gone < 5000 || usage.DroppedUnsent != gone || usage.Backlog != int64(len(all)) || len(sent) < len(all) {
		t.Errorf("%d are gone, %d held and %d sent: %+v", gone, len(all), len(sent), usage)
	}
	if written := b.Usage().Written; written > 3000*1600 {
		t.Errorf("compaction wears the disk: %d bytes were written", written)
	}
}

func TestASpoolThatIsAllMissesStaysWithinItsCap(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	for runs := range 20 {
		r := b.begin("")
		for range 150 {
			r.second(true)
		}
		r.end()
		if runs%3 == 0 {
			b.reboot()
		}
		if use := diskUse(b.dir); use > b.cap {
			t.Fatalf("%d bytes after run %d", use, runs)
		}
	}
	check(t, b.Sync())
	if totals := b.Usage().Totals; totals.Frames != 3000*framesASecond || totals.Misses != 3000 {
		t.Errorf("%+v", totals)
	}
}

func TestOnlyWhatIsAcknowledgedIsNotSentAgain(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 0)
	r := b.begin("")
	r.seconds(2)
	r.second(true)
	var classes []record.Class
	var lost record.Packed
	for p, ok := b.Next(); ok; p, ok = b.Next() {
		classes = append(classes, p.Class)
		if p.Class == record.ClassMiss {
			lost = p
		} else {
			b.Ack(p.ID)
		}
	}
	if want := []record.Class{0, 0, 0, 0, 1, 2, 2, 2, 2, 2}; !slices.Equal(classes, want) {
		t.Errorf("sent in the order %v", classes)
	}
	b.reboot()
	if again := b.drain(); len(again) != 1 || again[0].ID != lost.ID {
		t.Errorf("%d were sent again", len(again))
	}
	b.holdsAll()
}

func TestALiveSummaryOvertakesAnHourOfBacklog(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 0)
	r := b.begin("")
	r.seconds(3600)
	for range 10 {
		r.second(false)
		var sent []uint64
		for range 5 {
			p, _ := b.Next()
			b.Ack(p.ID)
			sent = append(sent, p.Seq)
		}
		if !slices.Contains(sent, r.seq-1) {
			t.Fatalf("%v went before the summary %d", sent, r.seq-1)
		}
	}
}

func TestAtTheCapEachChainKeepsItsLatestDescriptionAndItsBadMessages(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	r := b.begin("")
	var bad, good, early, latest record.ID
	sent := func(batch record.Batch) record.ID {
		r.send(batch)
		return b.given[len(b.given)-1].ID
	}
	describe := func(id int) record.ID {
		return sent(record.Batch{Kind: record.KindChain, Chain: &record.Chain{ID: id}})
	}
	for second := range 2000 {
		r.second(false)
		messages := &record.Messages{Chain: 1, UnitNS: 1000, Bad: second == 100}
		messages.Append(&record.Message{Index: int64(second)})
		id := sent(record.Batch{Kind: record.KindMessages, Messages: messages})
		switch second {
		case 100:
			bad = id
			early = describe(2)
			latest = describe(2)
		case 110:
			good = id
		}
		describe(1)
	}
	all := held(t, b.dir)
	if all[bad] == nil || all[latest] == nil || all[good] != nil || all[early] != nil {
		t.Errorf("bytes of bad messages %d and good ones %d, of the latest description %d and the one before %d",
			len(all[bad]), len(all[good]), len(all[latest]), len(all[early]))
	}
}
