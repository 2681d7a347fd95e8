package spool_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"jetlag/internal/link"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/testkit/testenv"
)

// A power cut may cut or zero whatever follows the last sync, and a worn card anything.
func TestACutOrZeroedTailLosesNothingBeforeIt(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	r := b.begin("")
	type place struct {
		file string
		end  int64
	}
	var synced []place // after each second
	for second := range 30 {
		r.second(second%7 == 0)
		check(t, b.Sync())
		last := segments(b.dir)[len(segments(b.dir))-1]
		synced = append(synced, place{filepath.Base(last), must(os.Stat(last)).Size()})
	}
	check(t, b.Close())
	for trial := range 1000 {
		copied := &board{
			t: t, dir: filepath.Join(b.dir, "..", "copy"), cap: b.cap,
			boots: 1 + trial%2, runs: 1, random: b.random, packer: b.packer,
		}
		check(t, errors.Join(os.RemoveAll(copied.dir), os.CopyFS(copied.dir, os.DirFS(b.dir))))
		files := segments(copied.dir)
		cut := b.random.IntN(len(files))
		for _, later := range files[cut+1:] {
			check(t, os.Remove(later))
		}
		size := must(os.Stat(files[cut])).Size()
		at := b.random.Int64N(size + 1)
		check(t, os.Truncate(files[cut], at))
		if trial%3 == 0 {
			check(t, os.Truncate(files[cut], size))
		}
		for second, p := range synced {
			if name := filepath.Base(files[cut]); p.file < name || p.file == name && p.end <= at {
				copied.given = b.given[: 4+3*second : 4+3*second]
			}
		}
		copied.restart()
		copied.begin("").second(false)
		copied.holdsAll()
		if sent := copied.drain(); len(sent) < len(copied.given) {
			t.Fatalf("trial %d: %d batches are sent, of at least %d", trial, len(sent), len(copied.given))
		}
		check(t, copied.Close())
	}
}

func TestDamageInTheMiddleCostsOneBatch(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	b.begin("").seconds(30)
	check(t, b.Close())
	path := segments(b.dir)[0]
	data := must(os.ReadFile(path))
	data[bytes.Index(data, b.given[4].Data)+9] ^= 1
	check(t, os.WriteFile(path, data, 0o600))
	b.given = append(b.given[:4], b.given[5:]...)
	b.reboot()
	b.holdsAll()
	if len(b.drain()) != len(b.given) {
		t.Error("the rest is not sent")
	}
}

func TestAFullDiskHarmsNothing(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"); err != nil {
		testenv.Missing(t, "a small disk needs root: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(disk, unix.MNT_DETACH) })
	b := newBoardIn(t, disk, 0)
	r := b.begin("")
	r.seconds(20)
	if err := os.WriteFile(disk+"/other", make([]byte, 1<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatal(err)
	}
	waiting := r.pack(r.frameBatch(true))
	if err := b.store(waiting); err == nil || link.IsRefusal(err) {
		t.Fatalf("the batch must wait: %v", err)
	}
	b.reboot()
	b.holdsAll()
	check(t, os.Remove(disk+"/other"))
	check(t, b.store(waiting))
	r.seconds(3)
	b.holdsAll()
}

const golden = "testdata/format1"

func TestTheGoldenSpoolOpensWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(golden)))
	s := must(spool.Open(dir, spool.Options{BootID: "boot-3"}))
	defer s.Close()
	// It has two boots, each with a run of three seconds. The first has ended, and was acknowledged.
	runs := must(spool.Runs(dir))
	usage := s.Usage()
	if len(runs) != 2 || !runs[0].Ended || runs[1].Ended || runs[1].BootID != "boot-2" ||
		len(held(t, dir)) != 21 {
		t.Errorf("%+v", runs)
	}
	if usage.Backlog != 10 || usage.Totals != (spool.Totals{Frames: 600, Misses: 1}) || s.Boot() != 3 {
		t.Errorf("boot %d, %+v", s.Boot(), usage)
	}
}

func FuzzSegment(f *testing.F) {
	for _, path := range segments(golden) {
		f.Add(must(os.ReadFile(path)))
	}
	dir := fastDir(f)
	f.Fuzz(func(t *testing.T, segment []byte) {
		check(t, os.RemoveAll(dir))
		check(t, os.Mkdir(dir, fs.ModePerm))
		check(t, os.WriteFile(dir+"/0000000000000001.spool1", segment, 0o600))
		b := &board{t: t, dir: dir, runs: 100}
		b.reboot()
		defer b.Close()
		b.drain()
		b.begin("").send(record.Batch{Kind: record.KindNote, Note: &record.Note{}})
		b.holdsAll()
	})
}
