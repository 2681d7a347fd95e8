package inbox_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/inbox"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

type station struct {
	*inbox.Inbox
	t             *testing.T
	dir           string
	stored, whole int
}

func newStation(t *testing.T) *station {
	s := &station{t: t, dir: t.TempDir()}
	s.restart()
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// restart leaves the old inbox as kill -9 would.
func (s *station) restart() {
	var err error
	s.Inbox, err = inbox.Open(s.dir, func(a inbox.Arrival) {
		s.stored++
		if a.Whole {
			s.whole++
		}
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *station) store(batches ...record.Packed) {
	s.t.Helper()
	for _, p := range batches {
		if err := s.Store("bot", p.Data); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *station) path(p record.Packed) string { return filepath.Join(s.dir, "bot-"+p.Run+".jetlag") }

func (s *station) holds(batches ...record.Packed) {
	s.t.Helper()
	sent := recordtest.File(batches...)
	if file, err := os.ReadFile(s.path(batches[0])); err != nil || !bytes.Equal(file, sent) {
		s.t.Fatalf("the file has %d bytes, and differs from the %d sent; %v", len(file), len(sent), err)
	}
}

func TestAnyOrderWithRepeatsAndKillsGivesTheSendersFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 10 {
		synctest.Test(t, func(t *testing.T) { // no timer fires, as none would in a killed receiver
			s := newStation(t)
			run := recordtest.Run(t, 4, 1)
			sent := slices.Concat(run, run[:6])
			random.Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
			for _, p := range sent {
				if random.IntN(4) == 0 {
					old, _ := os.ReadFile(s.path(p))
					torn := p.Data[:random.IntN(len(p.Data))]
					if err := os.WriteFile(s.path(p), append(old, torn...), 0o600); err != nil {
						t.Fatal(err)
					}
					s.restart()
				}
				s.store(p)
			}
			held := s.Held("bot", run[0].Run)
			if s.stored != 10 || s.whole != 1 || !slices.Equal(held, record.Spans{{To: 10}}) {
				t.Errorf("%d stored, %d times whole, holding %v", s.stored, s.whole, held)
			}
			s.holds(run...)
			if files, _ := os.ReadDir(s.dir); len(files) != 1 {
				t.Errorf("%v", files)
			}
		})
	}
}

func TestARunThatIsNotWholeIsPutInOrderToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStation(t)
		run := recordtest.Run(t, 3)
		s.store(run[0], run[4], run[2])
		time.Sleep(3 * time.Second)
		synctest.Wait()
		s.holds(run[0], run[2], run[4])
		s.store(run[1])
		if s.Close() != nil || s.whole != 0 {
			t.Errorf("%d times whole", s.whole)
		}
		s.holds(run[0], run[1], run[2], run[4])
	})
}

func TestMoreRunsThanAreKeptOpen(t *testing.T) {
	s := newStation(t)
	var runs [][]record.Packed
	for range 70 {
		runs = append(runs, recordtest.Run(t, 0))
		s.store(runs[len(runs)-1][1])
	}
	for _, run := range runs {
		s.store(run...)
		s.holds(run...)
	}
	if s.whole != 70 {
		t.Errorf("%d are whole", s.whole)
	}
}

func TestAFileThatWasMovedAwayIsNotWrittenTo(t *testing.T) {
	s := newStation(t)
	run := recordtest.Run(t, 1)
	s.store(run[0])
	if os.Remove(s.path(run[0])) != nil {
		t.Fatal("there is no file")
	}
	s.store(run[1:]...)
	s.holds(run[1:]...)
}

func TestASenderCannotChooseThePath(t *testing.T) {
	const id = "0123456789abcdef"
	for board, want := range map[string]string{
		"bot_7":                   "bot_7",
		"../../etc/cron.d/x":      "etc-cron-d-x",
		"-rf":                     "rf",
		"":                        "board",
		".":                       "board",
		"a\x1b[2J\n$(id)":         "a-2J-id",
		strings.Repeat("x", 5000): strings.Repeat("x", 40),
	} {
		if got := inbox.FileName(board, id); got != want+"-"+id+".jetlag" {
			t.Errorf("%q: %q", board, got)
		}
	}
	s := newStation(t)
	run := recordtest.Run(t, 0)
	target := filepath.Join(t.TempDir(), "target")
	if err := os.Symlink(target, s.path(run[0])); err != nil {
		t.Fatal(err)
	}
	err := s.Store("bot", run[0].Data)
	if _, statErr := os.Stat(target); err == nil || link.IsRefusal(err) || statErr == nil {
		t.Errorf("a link was followed, or the batch given up: %v", err)
	}
	if err := s.Store("bot", []byte("hello")); !link.IsRefusal(err) || s.Held("bot", "../x") != nil {
		t.Errorf("%v", err)
	}
}
