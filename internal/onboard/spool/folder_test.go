package spool_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"jetlag/internal/link"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
)

func TestASpoolThatAnybodyCouldReadIsClosedToAllButTheGroup(t *testing.T) {
	t.Parallel()
	group := os.Getegid()
	if os.Geteuid() == 0 {
		group = 4711
	}
	for _, c := range []struct {
		group        *int
		folder, file fs.FileMode
	}{{&group, 0o750, 0o640}, {nil, 0o700, 0o600}} {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS(golden)))
		for _, path := range append(segments(dir), dir) {
			check(t, os.Chmod(path, 0o755))
		}
		old := len(segments(dir))
		b := &board{Spool: must(spool.Open(dir, spool.Options{Cap: 1 << 20, Group: c.group})), t: t, dir: dir}
		b.random = newRandom()
		b.begin("").seconds(400)
		check(t, b.Close())
		want := map[string]fs.FileMode{dir: c.folder, filepath.Join(dir, "lock"): 0o600}
		for _, path := range segments(dir) {
			want[path] = c.file
		}
		for path, mode := range want {
			info := must(os.Stat(path))
			has := int(info.Sys().(*syscall.Stat_t).Gid)
			if info.Mode().Perm() != mode || c.group != nil && has != group || len(segments(dir)) == old {
				t.Errorf("%s has the mode %v and the group %d", path, info.Mode(), has)
			}
		}
	}
}

func TestASpoolWritesNowhereElseOnceItsPathLeadsThere(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	elsewhere := t.TempDir()
	check(t, os.Rename(b.dir, b.dir+"-moved"))
	check(t, os.Symlink(elsewhere, b.dir))
	b.begin("").seconds(100)
	if written := must(os.ReadDir(elsewhere)); len(written) > 0 {
		t.Error(written)
	}
}

// The totals count only what has been synced.
func TestWhatIsCommittedIsOnTheDisk(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 0)
	r := b.begin("")
	batches := [][]byte{r.pack(r.frameBatch(true)).Data, []byte("junk"), r.pack(r.standing(record.KindTally)).Data}
	results := b.Commit(spool.Agent, batches)
	if results[0] != nil || !link.IsRefusal(results[1]) || results[2] != nil {
		t.Error(results)
	}
	if totals := b.Usage().Totals; totals != (spool.Totals{Frames: framesASecond, Misses: 1}) {
		t.Errorf("%+v", totals)
	}
}
