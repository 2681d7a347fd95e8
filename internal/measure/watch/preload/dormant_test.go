package preload

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/testenv"
)

// A board has a place for an agent, and programs that have nothing but the preload.
type board struct {
	*testing.T
	kit             preloadtest.Kit
	library, socket string
}

func newBoard(t *testing.T) *board {
	testenv.Tool(t, "cc")
	library, err := findLibrary(Options{CacheDir: sharedCache})
	must(t, err)
	t.Parallel()
	socket := filepath.Join(preloadtest.PublicDir(t), "agent.sock")
	return &board{T: t, kit: preloadtest.New(t, preloadtest.Options{}), library: library, socket: socket}
}

func (b *board) command(script string, env ...string) *exec.Cmd {
	args := b.kit.Args(preloadtest.Dlsym, script)
	command := exec.CommandContext(b.Context(), args[0], args[1:]...)
	command.Env = append([]string{b.kit.Env(), "LD_PRELOAD=" + b.library, "JETLAG_AGENT=" + b.socket}, env...)
	return command
}

func (b *board) openPublic() *Public {
	public, err := OpenPublic(PublicPath(b.socket))
	must(b, err)
	b.Cleanup(public.Close)
	return public
}

func (b *board) open(public *Public) *Session {
	s, err := public.Open(Options{})
	must(b, err)
	b.Cleanup(s.Close)
	return s
}

// collect drains until a call has come, and returns all up to then.
func (b *board) collect(s *Session, last string) (all []calls.Call) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		s.Drain(func(c *calls.Call) { all = append(all, *c) })
		if hasCall(all, last) {
			equal(b, s.Dropped(), 0)
			return all
		}
	}
	b.Fatalf("no %q among %d calls", last, len(all))
	return nil
}

func hasCall(all []calls.Call, want string) bool {
	return slices.ContainsFunc(all, func(c calls.Call) bool { return summary(&c) == want })
}

// endless names its kernel, its stream and its mark only at its start.
const endless = `cuModuleGetFunction &k 0 'blur; cuStreamCreate &s 1; nvtxDomainRegisterStringA 0 'tick into=m; pause
	repeat 100000 { cuLaunchKernel $k; nvtxDomainMarkEx 0 attributes 3 $m; cuCtxSynchronize; sleep 2000 }`

func (b *board) startEndless(command *exec.Cmd) {
	p := start(b, command)
	must(b, p.input.Close())
	b.Cleanup(func() { _ = command.Wait() }) // the test's end kills it
}

func TestADormantProgramComesWithItsNames(t *testing.T) {
	b := newBoard(t)
	b.startEndless(b.command(endless))
	s := b.open(b.openPublic())
	all := b.collect(s, "launch blur")
	equal(t, hasCall(all, "new-stream non-blocking"), true)
	b.collect(s, "mark tick")
	equal(t, all[0].Thread.Process.Unrecorded > 0, true)
}

func TestAProgramGoesFromOneRecorderToTheNext(t *testing.T) {
	b := newBoard(t)
	public := b.openPublic()
	first := b.open(public)
	b.startEndless(b.command(endless))
	equal(t, b.collect(first, "launch blur")[0].Thread.Process.JoinedAt, 0)

	second := b.open(public)
	first.Stop()
	equal(t, hasCall(b.collect(second, "launch blur"), "new-stream non-blocking"), true)

	// A recorder that is killed says nothing, and leaves its files.
	second.closed = true
	second.collector.close()
	second.meeting.close()
	first.Close()
	b.collect(b.open(b.openPublic()), "launch blur")
}

func TestAnInvitationComesBeforeTheAgent(t *testing.T) {
	b := newBoard(t)
	public := b.openPublic()
	agent := b.open(public)
	command := b.command(endless)
	b.startEndless(command)
	b.collect(agent, "launch blur")

	invitation, err := OpenInvitation(command.Process.Pid, Options{})
	must(t, err)
	defer invitation.Close()
	must(t, invitation.Invite(command.Process.Pid))
	expectError(t, invitation.Invite(command.Process.Pid), "another jetlag watch")
	b.collect(invitation.Session, "launch blur")
	b.collect(agent, "process-exit")
	equal(t, agent.HasLostAProcess(), true)

	must(t, invitation.Close())
	b.collect(agent, "launch blur")
}

func TestAProgramInAContainerAsAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can change users")
	}
	b := newBoard(t)
	s := b.open(b.openPublic())
	command := b.command(`thread { repeat 100000 { cuLaunchKernel kernel:blur; sleep 2000 } }; pause`)
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET,
		Credential: &syscall.Credential{Uid: 65534, Gid: 65534},
	}
	b.startEndless(command)
	thread := b.collect(s, "launch blur")[0].Thread
	equal(t, thread.Process.PID, command.Process.Pid)
	tasks := namesAt(t, filepath.Join("/proc", strconv.Itoa(command.Process.Pid), "task"))
	equal(t, slices.Contains(tasks, strconv.Itoa(thread.TID)) && thread.TID != thread.Process.PID, true)
}

func TestShellsAndProgramsThatAreSwitchedOffDoNotCome(t *testing.T) {
	b := newBoard(t)
	s := b.open(b.openPublic())
	output(t, b.command("cuCtxSynchronize; nvtxMarkA 'm", "JETLAG_OFF=1"))
	shell := exec.Command("sh", "-c", "env | sort; sleep 0")
	shell.Env = b.command("").Env
	equal(t, strings.Contains(output(t, shell), "NVTX"), false)
	equal(t, s.AwaitProcess(0), false)
	equal(t, len(s.Doubts()), 0)
}

func TestASecondAgentIsRefused(t *testing.T) {
	b := newBoard(t)
	b.open(b.openPublic())
	_, err := OpenPublic(PublicPath(b.socket))
	expectError(t, err, "another agent")
}
