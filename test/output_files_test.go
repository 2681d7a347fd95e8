package test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/testkit/testenv"
)

func TestUnderSudoEachOutputIsTheUsersAndFollowsNoPlantedLink(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "files of another user need root")
	}
	const nobody = 65534
	o := withPlainBoard(newUser(t), "orin-nano-jp6")
	o.start("run --backend cpu --frames 5 --warmup 0 --out r").exits(0)
	o.write("log", o.start("dump r").exits(0).stdout.String())
	o.runs("sh", "-c", "mkdir home closed && ln -s ../closed home/link && chown -h 65534 home home/link")
	o.env = append(o.env, "SUDO_UID=65534", "SUDO_GID=65534")
	sweep := "sweep --backend cpu --rate 10 --period 5ms --budget 10s --frames 10 --settle 0 --rounds 1 " +
		"--max-miss 90 --profiles current --out /dev/null --save "
	for name, start := range map[string]func(path string) *process{
		"run":     func(path string) *process { return o.do("run --backend cpu --frames 5 --warmup 0 --out " + path) },
		"profile": func(path string) *process { return o.do(sweep + path) },
		"bundle":  func(path string) *process { return o.do("doctor --bundle " + path) },
		"inbox":   func(path string) *process { return o.start("receive log --out", path) },
		"creds": func(path string) *process {
			return o.command(hubBinary(), "enrol", "--data", "hub", "--out", path, "bot").start()
		},
	} {
		start("home/link/"+name).exits(2, "home/link is a link")
		start("home/" + name).exits(0)
		for _, path := range append(must(filepath.Glob(o.path("home/"+name+"/*"))), o.path("home/"+name)) {
			if s := must(os.Stat(path)).Sys().(*syscall.Stat_t); s.Uid != nobody || s.Gid != nobody {
				t.Errorf("%s belongs to %d:%d", path, s.Uid, s.Gid)
			}
		}
	}
	if made := must(os.ReadDir(o.path("closed"))); len(made) > 0 {
		t.Errorf("root's folder has %v", made)
	}
}

func TestARunReachesTheDiskWhileItGoesOn(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "strace")
	u := newUser(t)
	strace := strings.Fields("strace -f -y --seccomp-bpf -e trace=fsync -o trace")
	p := u.through(append(strace, binary), strings.Fields(endlessRun+" --out r")...).start()
	defer p.kill()
	eventually(t, "the file and its name to be synced", func() bool {
		trace, _ := os.ReadFile(u.path("trace"))
		syncsOf := func(path string) int { return strings.Count(string(trace), path+">") }
		return syncsOf(u.path("r")) >= 2 && syncsOf(u.dir) >= 1
	})
}

func TestSendSaysWhenAFileIsNotWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	receiver := u.listening("")
	u.start("run --backend cpu --frames 5 --warmup 0 --out whole").exits(0)
	recording := u.start(endlessRun + " --out r")
	u.awaitFrames()
	u.start("send r whole --to agent").exits(2, "r is still being recorded", "sent whole")
	recording.kill()
	u.start("send r --to agent").exits(0, "r has no end mark")
	if p := u.start("send whole --to agent").exits(0); strings.Contains(p.stderr.String(), "warning") {
		t.Errorf("of a whole file it said %s", &p.stderr)
	}
	receiver.stop()
}
