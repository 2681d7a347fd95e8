package test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/fakeline"
	"jetlag/internal/testkit/testenv"
)

// patience is how long anything may take on the virtual board, which is slow, and slower on a busy machine.
const patience = 5 * time.Minute

// A virtualBoard is an arm64 Debian under qemu-system. It has a login console, a second UART, and no network.
type virtualBoard struct {
	*user
	port     *fakeline.Line // the board has the end A
	qemu     *process
	keyboard io.Writer
	console  *consoleLog
	commands int // how many have been typed
}

// A consoleLog is all that a terminal has shown, as its logging would keep it.
type consoleLog struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *consoleLog) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(data)
}

func (l *consoleLog) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// baseImage returns the folder that scripts/board-image.sh fills. It is made once for each version of that script.
func (u *user) baseImage() string {
	script := filepath.Join(testenv.Root(), "scripts/board-image.sh")
	hash := sha256.Sum256(must(os.ReadFile(script)))
	cache := filepath.Join(must(os.UserCacheDir()), "jetlag-board")
	dir := filepath.Join(cache, fmt.Sprintf("%x", hash[:8]))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	u.runs("mkdir", "-p", cache)
	unfinished := must(os.MkdirTemp(cache, "unfinished"))
	defer os.RemoveAll(unfinished)
	u.runs("nice", script, unfinished)
	u.runs("mv", "-T", unfinished, dir)
	return dir
}

// newVirtualBoard lays out the board's files in the folder root, where a test may add its own before the first boot.
func newVirtualBoard(t *testing.T) *virtualBoard {
	for _, tool := range []string{"qemu-system-aarch64", "aarch64-linux-gnu-gcc", "apt-get", "fakeroot", "mke2fs"} {
		testenv.Tool(t, tool)
	}
	b := &virtualBoard{user: newUser(t), port: fakeline.New(t, fakeline.Faults{Baud: 115200})}
	b.runs("cp", "-a", b.baseImage()+"/.", ".")
	b.put("/etc/hostname", "robot-7\n")
	driver := fakecuda.NewFor(t, "arm64").Path
	b.runs("install", "-m644", driver, driver+".settings", "root/usr/lib/aarch64-linux-gnu")

	// The fake board's files lie where a real one's do, so that jetlag and its unit need no --sysroot.
	if err := fakeboard.WritePlain("orin-nano-jp6", b.path("root/orin")); err != nil {
		t.Fatal(err)
	}
	b.runs("cp", "-r", "root/orin/etc", "root/orin/var", "root")
	var mounts strings.Builder
	for _, folder := range []string{"bus", "class", "devices", "firmware", "kernel"} {
		fmt.Fprintf(&mounts, "/orin/sys/%s /sys/%[1]s none bind 0 0\n", folder)
	}
	b.put("/etc/fstab", mounts.String())
	return b
}

// put adds text to the end of one of the board's files, before the first boot.
func (b *virtualBoard) put(path, text string) {
	file := b.path("root" + path)
	earlier, _ := os.ReadFile(file) // most files are new
	b.write("scratch", string(earlier)+text)
	b.runs("install", "-Dm644", "scratch", file)
}

// boot switches the board on, and waits until systemd has started everything. No battery has kept the date.
func (b *virtualBoard) boot() {
	b.t.Helper()
	if b.qemu == nil {
		b.runs("fakeroot", "mke2fs", "-q", "-t", "ext4", "-d", "root", "disk", "512M")
	}
	// With icount, an instruction takes 2 ns of the board's time however busy this machine is, so no watchdog bites
	// for that. The disk need not wait for this machine's, whose cache outlives the board's power.
	const machine = "-nodefaults -display none -nic none -machine virt -cpu cortex-a57 -smp 1 -icount shift=1 -m 512 " +
		"-rtc base=1970-01-01 -kernel kernel -drive file=disk,format=raw,cache=unsafe,if=none,id=disk " +
		"-device nvme,drive=disk,serial=1 -serial stdio -device pci-serial,chardev=port"
	const kernel = "root=/dev/nvme0n1 rootwait rw console=ttyAMA0 quiet mitigations=off " +
		"systemd.getty_auto=no systemd.show_status=no"
	args := append(strings.Fields(machine), "-append", kernel, "-chardev", "serial,id=port,path="+b.port.A)
	b.qemu = b.command("qemu-system-aarch64", args...)
	b.qemu.SysProcAttr.Pdeathsig = syscall.SIGKILL // an interrupted test cleans nothing up
	b.console = new(consoleLog)
	b.qemu.Stdout = b.console
	b.qemu.Stderr = b.console
	b.keyboard = must(b.qemu.StdinPipe())
	b.t.Cleanup(b.qemu.start().kill)
	b.awaitOnConsole(0, `bash.*# `)
	b.sh("stty -echo; PS1=; export SYSTEMD_PAGER= SYSTEMD_COLORS=0; systemctl is-system-running --wait")
}

// cutPower loses all that the board's kernel has not yet written to its disk.
func (b *virtualBoard) cutPower() { b.qemu.kill() }

// awaitOnConsole returns the groups of a pattern, once it matches what the console has shown after so many bytes.
func (b *virtualBoard) awaitOnConsole(after int, pattern string) []string {
	b.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for began := time.Now(); time.Since(began) < patience; time.Sleep(100 * time.Millisecond) {
		if groups := wanted.FindStringSubmatch(b.console.String()[after:]); groups != nil {
			return groups
		}
	}
	b.t.Fatalf("the console never showed %s:\n%s", pattern, b.console.String()[after:])
	return nil
}

// try types a line into root's shell, and returns what that printed.
func (b *virtualBoard) try(line string) (output string, succeeded bool) {
	b.t.Helper()
	b.commands++
	shown := len(b.console.String())
	must(fmt.Fprintf(b.keyboard, "%s; echo \"[command %d: $?]\"\n", line, b.commands))
	groups := b.awaitOnConsole(shown, fmt.Sprintf(`(?s)^(.*)\[command %d: (\d+)\]\r\n`, b.commands))
	return strings.TrimSpace(strings.ReplaceAll(groups[1], "\r", "")), groups[2] == "0"
}

// sh is like try, for a line that must succeed, and say each of these things.
func (b *virtualBoard) sh(line string, says ...string) string {
	b.t.Helper()
	output, succeeded := b.try(line)
	if !succeeded {
		b.failWithJournal("%s failed:\n%s", line, output)
	}
	for _, part := range says {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), part) {
			b.t.Errorf("%s did not say %q:\n%s", line, part, output)
		}
	}
	return output
}

// show is like sh, and also logs the output for whoever runs the test.
func (b *virtualBoard) show(line string, says ...string) {
	b.t.Helper()
	b.t.Logf("# %s\n%s", line, b.sh(line, says...))
}

func (b *virtualBoard) decode(line string, into any) {
	b.t.Helper()
	output := b.sh(line)
	if err := json.Unmarshal([]byte(output), into); err != nil {
		b.t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

func (b *virtualBoard) await(what string, holds func() bool) {
	b.t.Helper()
	began := time.Now()
	for !holds() {
		if time.Since(began) > patience {
			b.failWithJournal("waited in vain for %s", what)
		}
		// Asking takes the board's only core from what is awaited.
		time.Sleep(2 * time.Second)
	}
	b.t.Logf("%s, after %v", what, time.Since(began).Round(time.Second))
}

func (b *virtualBoard) failWithJournal(format string, args ...any) {
	b.t.Helper()
	journal, _ := b.try("systemctl --failed; journalctl -b -o short-monotonic | grep -v 'jetlag.*0x'")
	b.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), journal)
}

// property returns what systemd says of a unit.
func (b *virtualBoard) property(unit, name string) string {
	b.t.Helper()
	return b.sh("systemctl show --value -p " + name + " " + unit)
}
