package proctree

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeProc is a folder of ordinary files in the place of /proc.
type fakeProc struct {
	t   testing.TB
	dir string
}

type fakeProcess struct {
	pid, parent, start int
	own, children      int // ticks
	environment        string
}

func (f fakeProc) write(p fakeProcess) {
	dir := filepath.Join(f.dir, strconv.Itoa(p.pid))
	check(f.t, os.MkdirAll(dir, 0o700))
	stat := fmt.Sprintf("%d (a b) S %d 0 0 0 -1 0 0 0 0 0 %d %d %d %d 20 0 1 0 %d 0 3\n",
		p.pid, p.parent, p.own/2, p.own-p.own/2, p.children/2, p.children-p.children/2, p.start)
	check(f.t, os.WriteFile(filepath.Join(dir, "stat"), []byte(stat), 0o600))
	check(f.t, os.WriteFile(filepath.Join(dir, "environ"), []byte(p.environment), 0o600))
}

// remove keeps the folder under another name, so that no later one gets its inode number.
func (f fakeProc) remove(pid int) {
	check(f.t, os.Rename(filepath.Join(f.dir, strconv.Itoa(pid)), filepath.Join(f.dir, fmt.Sprint("x", rand.Int()))))
}

func wantMembers(t *testing.T, tree *Tree, want ...int) {
	t.Helper()
	var got []int
	for _, p := range tree.Scan() {
		got = append(got, p.PID)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the members are %v, want %v", got, want)
	}
}

func TestAPidThatIsUsedAgainIsJudgedAgain(t *testing.T) {
	f := fakeProc{t, t.TempDir()}
	f.write(fakeProcess{pid: 50, parent: 1, start: 10})
	f.write(fakeProcess{pid: 60, parent: 50, start: 11})
	f.write(fakeProcess{pid: 70, parent: 1, start: 12})
	tree := follow(procDir(f.dir), 50, "")
	wantMembers(t, tree, 50, 60)

	f.remove(60)
	f.remove(70)
	f.write(fakeProcess{pid: 60, parent: 1, start: 20})
	f.write(fakeProcess{pid: 61, parent: 60, start: 21})
	f.write(fakeProcess{pid: 70, parent: 50, start: 22})
	f.write(fakeProcess{pid: 7, parent: 70, start: 23})
	wantMembers(t, tree, 50, 70, 7)
}

func TestAStrangerIsReadOnlyWhileItIsNew(t *testing.T) {
	f := fakeProc{t, t.TempDir()}
	f.write(fakeProcess{pid: 50, parent: 1})
	f.write(fakeProcess{pid: 60, parent: 1})
	tree := follow(procDir(f.dir), 50, "")
	wantMembers(t, tree, 50)
	f.write(fakeProcess{pid: 60, parent: 50}) // No real process can do this.
	wantMembers(t, tree, 50)
}

func TestTheMarkerFindsADaemonAlsoDuringItsExec(t *testing.T) {
	const marked = "A=1\x00RUN=/run/7\x00"
	f := fakeProc{t, t.TempDir()}
	f.write(fakeProcess{pid: 40, parent: 1, start: 9, environment: marked})
	f.write(fakeProcess{pid: 50, parent: 1, start: 10})
	f.write(fakeProcess{pid: 60, parent: 1, start: 11, environment: "RUN=/run/77\x00"})
	f.write(fakeProcess{pid: 70, parent: 1, start: 12})
	tree := follow(procDir(f.dir), 50, "/run/7")
	wantMembers(t, tree, 50)
	f.write(fakeProcess{pid: 70, parent: 1, start: 12, environment: marked})
	f.write(fakeProcess{pid: 71, parent: 70, start: 13})
	wantMembers(t, tree, 50, 70, 71)
}

func TestAChildThatGoesDuringAScanCountsOnce(t *testing.T) {
	f := fakeProc{t, t.TempDir()}
	f.write(fakeProcess{pid: 50, parent: 1})
	f.write(fakeProcess{pid: 60, parent: 50, own: 100})
	tree := follow(procDir(f.dir), 50, "")
	tree.Scan()
	f.remove(60)
	tree.Scan()
	f.write(fakeProcess{pid: 50, parent: 1, children: 103})
	tree.Scan()
	if got := tree.CPU(); got != 1030*time.Millisecond {
		t.Errorf("got %v", got)
	}
}

// A simulation is a kernel's account of one tree, whose root has the pid 2.
type simulation struct {
	fakeProc
	random  *rand.Rand
	running map[int]*fakeProcess
	lastPID int
	used    int // ticks
}

func (s *simulation) pick() *fakeProcess {
	pids := slices.Sorted(maps.Keys(s.running))
	return s.running[pids[s.random.IntN(len(pids))]]
}

func (s *simulation) fork(parent int) {
	s.lastPID++
	s.running[s.lastPID] = &fakeProcess{pid: s.lastPID, parent: parent, environment: "M=m\x00"}
	s.write(*s.running[s.lastPID])
}

func (s *simulation) exit(p *fakeProcess) {
	if parent := s.running[p.parent]; parent != nil {
		parent.children += p.own + p.children
	}
	for _, child := range s.running {
		if child.parent == p.pid {
			child.parent = 1
		}
	}
	delete(s.running, p.pid)
	s.remove(p.pid)
}

// step lets at most one process end for which no member waits, and does so first: its later time could not be known.
func (s *simulation) step() {
	if p := s.pick(); p.parent == 1 && p.pid != 2 {
		s.exit(p)
	}
	for range 6 {
		p := s.pick()
		ticks := s.random.IntN(50)
		p.own += ticks
		s.used += ticks
		if s.random.IntN(2) == 0 {
			s.fork(p.pid)
		} else if p.parent != 1 {
			s.exit(p)
		}
	}
	for _, p := range s.running {
		s.write(*p)
	}
}

func TestEveryTickCountsOnceHoweverProcessesComeAndGo(t *testing.T) {
	for seed := range uint64(10) {
		s := simulation{
			fakeProc: fakeProc{t, t.TempDir()},
			random:   rand.New(rand.NewPCG(seed, 0)),
			running:  map[int]*fakeProcess{},
			lastPID:  1,
		}
		s.fork(1)
		tree := follow(procDir(s.dir), 2, "m")
		for step := range 12 {
			s.step()
			running := len(tree.Scan())
			if want := time.Duration(s.used) * time.Second / 100; tree.CPU() != want || running != len(s.running) {
				t.Fatalf("seed %d, step %d: %d processes used %v, want %d and %v",
					seed, step, running, tree.CPU(), len(s.running), want)
			}
		}
	}
}

func TestRealProcessesAreFollowedPastTheirParentsEnd(t *testing.T) {
	// The first cat is a daemon before any scan. All end when their input does.
	shell := exec.Command("sh", "-c", "exec 3<&0; (cat <&3 & echo $!); env -i cat <&3 & echo $!; wait")
	marker := t.TempDir()
	shell.Env = append(os.Environ(), "MARKER="+marker)
	input, keepOpen, err := os.Pipe()
	check(t, err)
	defer input.Close()
	defer keepOpen.Close()
	shell.Stdin = input
	output, err := shell.StdoutPipe()
	check(t, err)
	check(t, shell.Start())
	var daemon, child int
	_, err = fmt.Fscan(bufio.NewReader(output), &daemon, &child)
	check(t, err)

	plain := Follow(shell.Process.Pid, "")
	wantMembers(t, plain, shell.Process.Pid, child)
	marked := Follow(shell.Process.Pid, marker)
	isDaemon := func(p Process) bool { return p.PID == daemon && p.Name == "cat" && p.Resident > 0 }
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if slices.ContainsFunc(Follow(shell.Process.Pid, marker).Scan(), isDaemon) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("the daemon was not found")
		}
	}
	root := marked.Scan()[0]
	if err := (ID{PID: root.PID, Start: root.Start - 1}).Signal(0); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("a signal to an earlier process with that pid gave %v", err)
	}
	check(t, root.Signal(syscall.SIGKILL))
	_, err = shell.Process.Wait()
	check(t, err)
	wantMembers(t, plain, child)
}

func FuzzListAgreesWithPackageOS(f *testing.F) {
	f.Add(uint16(700), "self")
	f.Fuzz(func(t *testing.T, count uint16, name string) {
		dir := t.TempDir()
		_ = os.WriteFile(filepath.Join(dir, "x"+filepath.Base(name)), nil, 0o600) // Not every name is valid.
		want := map[int]uint64{}
		for i := range int(count % 1000) {
			path := filepath.Join(dir, strconv.Itoa(i*i*i))
			check(t, os.WriteFile(path, nil, 0o600))
			info, err := os.Stat(path)
			check(t, err)
			want[i*i*i] = info.Sys().(*syscall.Stat_t).Ino
		}
		if got := maps.Collect(procDir(dir).list()); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	tree := Follow(os.Getpid(), "marker")
	for b.Loop() {
		tree.Scan()
	}
	b.ReportMetric(float64(len(tree.strangers)), "strangers")
}
