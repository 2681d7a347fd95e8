package spool_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
)

var _ link.Outbox = (*spool.Spool)(nil)

func TestRunsKeepTheirOrderWhenTheDateSteps(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	var want []string
	for i, date := range []string{"2026-05-01", "1970-01-01", "2099-01-01", "2001-01-01"} {
		if i%2 == 1 {
			b.reboot()
		} else {
			b.restart()
		}
		r := b.begin(date)
		r.seconds(30 + i)
		r.second(true)
		if i != 2 {
			r.end()
		}
		want = append(want, fmt.Sprint(r.id, " ", b.boots, " boot-", b.boots, " ", date, " ",
			(31+i)*framesASecond, 1, i != 2, r.seq-1))
		for j, path := range segments(b.dir) {
			stepped := must(time.Parse(time.DateOnly, date)).AddDate(0, 0, 100-j)
			check(t, os.Chtimes(path, stepped, stepped))
		}
	}
	var got []string
	for _, r := range must(spool.Runs(b.dir)) {
		got = append(got, fmt.Sprint(r.ID, " ", r.Boot, " ", r.BootID, " ", r.Started, " ",
			r.Standing.Frames, r.Standing.Misses, r.Ended, r.LastSeq))
	}
	if !slices.Equal(got, want) || len(segments(b.dir)) < 4 {
		t.Errorf("in %d segments:\n%s\nwant\n%s", len(segments(b.dir)),
			strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	b.holdsAll()
}

func TestReadSortsWhatCameShuffledAndTwice(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	r := b.begin("")
	var all []given
	for range 100 {
		all = append(all, r.pack(r.frameBatch(false)), r.pack(r.standing(record.KindTally)))
	}
	all = append(all, all...)
	b.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for _, g := range all {
		check(t, b.store(g))
	}
	b.holdsAll()
	var seqs []uint64
	check(t, spool.Read(b.dir, r.id, 150, func(p record.Packed) bool {
		seqs = append(seqs, p.Seq)
		return len(seqs) < 3
	}))
	if !slices.Equal(seqs, []uint64{150, 151, 152}) {
		t.Errorf("from 150, three: %v", seqs)
	}
	check(t, b.Sync())
	got := must(spool.Runs(b.dir))[0].Standing.Frames
	totals := b.Usage().Totals
	if got != 100*framesASecond || totals.Frames != got {
		t.Errorf("the standing has %d frames, and the totals %d", got, totals.Frames)
	}
}

func TestMissingPeriodsAreCountedOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	r := b.begin("")
	r.second(false)
	for _, missing := range []int64{7, 7, 12} {
		tally := r.standing(record.KindTally)
		tally.Standing.Missing = missing
		r.send(tally)
		check(t, b.Sync())
		synced := b.Usage().Totals.Missing
		b.restart()
		if restarted := b.Usage().Totals.Missing; synced != missing || restarted != missing {
			t.Errorf("%d missing, and %d after a restart; want %d", synced, restarted, missing)
		}
	}
}

func TestWhatIsNotThere(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 0)
	b.begin("")
	if runs, err := spool.Runs(b.dir + "-none"); runs != nil || err != nil {
		t.Errorf("no spool: %v, %v", runs, err)
	}
	for _, run := range []string{"", "../x", "0000000000000000"} {
		if err := spool.Read(b.dir, run, 0, nil); !errors.Is(err, spool.ErrNoRun) {
			t.Errorf("run %q: %v", run, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 0)
	if err := b.Store(spool.Agent, []byte("junk")); !link.IsRefusal(err) {
		t.Errorf("junk: %v", err)
	}
	_, err := spool.Open(b.dir, spool.Options{})
	if err == nil || !strings.Contains(err.Error(), "another jetlag agent") {
		t.Errorf("a second writer: %v", err)
	}
	check(t, b.Close())
	later := filepath.Join(b.dir, "0000000000000001.spool2")
	check(t, os.WriteFile(later, []byte("the future"), 0o600))
	_, openErr := spool.Open(b.dir, spool.Options{})
	_, readErr := spool.Runs(b.dir)
	for _, err := range []error{openErr, readErr} {
		if err == nil || !strings.Contains(err.Error(), "upgrade jetlag") ||
			string(must(os.ReadFile(later))) != "the future" {
			t.Errorf("a later format: %v", err)
		}
	}
}
