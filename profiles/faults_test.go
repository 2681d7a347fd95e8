package profiles_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/testenv"
	"jetlag/profiles"
	"jetlag/tegra"
)

// A step is one command: profiles applied in turn, and the last kept or not.
type step struct {
	profiles []profiles.Profile
	keep     bool
}

func randomProfile(random *rand.Rand, b *bench) profiles.Profile {
	if random.IntN(3) == 0 {
		return profiles.Builtin()[random.IntN(len(profiles.Builtin()))]
	}
	clock := func(name string) profiles.Clock {
		if steps, err := b.Steps(name); err == nil && random.IntN(3) > 0 {
			return profiles.Pin(steps[random.IntN(len(steps))])
		}
		return profiles.Clock{}
	}
	p := profiles.Profile{GPU: clock("gpu"), EMC: clock("emc")}
	cpuClocks := []profiles.Clock{{}, profiles.Pin(profiles.Lowest), {Min: profiles.Lowest, Max: profiles.Highest}}
	p.CPU = cpuClocks[random.IntN(3)]
	p.Governor = []string{"", "performance", "powersave"}[random.IntN(3)]
	p.RailGating = []*bool{nil, new(true), new(false)}[random.IntN(3)]
	return p
}

func randomSteps(random *rand.Rand, b *bench) (steps []step) {
	for range 2 + random.IntN(2) {
		s := step{keep: random.IntN(2) == 0}
		want := 1 + random.IntN(2)
		for len(s.profiles) < want {
			if p := randomProfile(random, b); succeeds(b.Plan(p)) {
				s.profiles = append(s.profiles, p)
			}
		}
		steps = append(steps, s)
	}
	return steps
}

func succeeds[T any](_ T, err error) bool { return err == nil }

type fault int

const (
	failOnce    fault = iota
	failForGood       // that file refuses all writes, until the command has ended
	killBefore
	killAfter
)

// faulty injects a fault at one write. A kill ends the goroutine there, and bars the deferred calls from the board.
type faulty struct {
	tegra.Files
	fault       fault
	at, writes  int
	broken      string
	dead, fired bool
}

func (f *faulty) Write(path, text string) error {
	if f.dead {
		panic("a dead process wrote")
	}
	f.writes++
	if f.writes != f.at && path != f.broken {
		return f.Files.Write(path, text)
	}
	f.fired = true
	switch f.fault {
	case failForGood:
		f.broken = path
	case killAfter:
		_ = f.Files.Write(path, text)
		fallthrough
	case killBefore:
		f.dead = true
		runtime.Goexit()
	}
	return &os.PathError{Op: "write", Path: path, Err: syscall.EIO}
}

// command runs as a process would. A killed one leaves its session open, so its lock is broken as the kernel would.
func (b *bench) command(files *faulty, run func(profiles.Controller)) (killed bool) {
	c := b.Controller
	done := make(chan struct{})
	c.Files = files
	go func() {
		defer close(done)
		run(c)
	}()
	<-done
	killed = files.dead
	files.dead = false
	files.broken = ""
	if killed {
		b.abandon()
	}
	return killed
}

// play runs the steps and a restore. After each fault it checks that the command left nothing half done.
func (b *bench) play(steps []step, files *faulty, name string) {
	for _, s := range steps {
		before := fmt.Sprint(b.State())
		kept := false
		var closeErr error
		killed := b.command(files, func(c profiles.Controller) {
			session := must(c.Begin())
			var err error
			for _, p := range s.profiles {
				if _, err = session.Apply(p); err != nil {
					break
				}
			}
			if err != nil && !files.fired {
				b.t.Errorf("%s: %v", name, err)
			}
			kept = err == nil && s.keep && session.Keep() == nil
			closeErr = session.Close()
		})
		if killed || closeErr != nil {
			// This is what the guard does, or else the next jetlag.
			if err := must(b.Begin()).Close(); err != nil {
				b.t.Fatalf("%s: %v", name, err)
			}
		}
		if after := fmt.Sprint(b.State()); !kept && after != before {
			b.t.Fatalf("%s: a command left\n%s\nas\n%s", name, before, after)
		}
	}
	var err error
	killed := b.command(files, func(c profiles.Controller) { _, err = c.Restore() })
	if killed || err != nil && files.fault == failForGood {
		_, err = b.Restore()
	}
	if err != nil || len(b.Faults()) > 0 {
		b.t.Fatalf("%s: %v, faults %v", name, err, b.Faults())
	}
	b.isAsItBegan(name)
}

func TestEveryBoardEndsAsItBeganWhateverFails(t *testing.T) {
	t.Parallel()
	if testenv.Race {
		t.Skip("it runs one goroutine at a time, and would take minutes")
	}
	var cases atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d cases", cases.Load())
		if cases.Load() < 1000 {
			t.Error("too few cases")
		}
	})
	for _, board := range fakeboard.Names() {
		for seed := range uint64(2) {
			t.Run(fmt.Sprint(board, "/", seed), func(t *testing.T) {
				t.Parallel()
				fresh := func() *bench {
					b := newBench(t, board)
					if seed%2 == 1 {
						b.JetsonClocks()
						b.began = b.State()
					}
					return b
				}
				// The work grows with the square of the writes, so long sequences are only played without a fault.
				var steps []step
				random := rand.New(rand.NewPCG(seed, uint64(len(board))))
				clean := new(faulty)
				for clean.writes < 20 || clean.writes > 64 {
					b := fresh()
					steps = randomSteps(random, b)
					clean = &faulty{Files: b.Files}
					b.play(steps, clean, "no fault")
				}
				for at := 1; at <= clean.writes; at++ {
					for _, fault := range []fault{failOnce + fault(at%2), killBefore + fault(at/2%2)} {
						b := fresh()
						files := &faulty{Files: b.Files, fault: fault, at: at}
						b.play(steps, files, fmt.Sprintf("fault %d at write %d of %+v", fault, at, steps))
						if !files.fired {
							t.Fatalf("write %d never came", at)
						}
						cases.Add(1)
					}
				}
			})
		}
	}
}
