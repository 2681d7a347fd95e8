package test

import (
	"debug/elf"
	"flag"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/testenv"
)

var distDir = flag.String("dist", "", "test the packages in this folder")

func packaged(t *testing.T, pattern string) string {
	t.Helper()
	if *distDir == "" {
		t.Skip("make test-dist runs it")
	}
	found := must(filepath.Glob(filepath.Join(*distDir, pattern)))
	if len(found) != 1 {
		t.Fatalf("%s matches %v", pattern, found)
	}
	return found[0]
}

func (u *user) has(paths ...string) {
	u.t.Helper()
	for _, path := range paths {
		if info, err := os.Stat(u.path(path)); err != nil || info.Size() == 0 {
			u.t.Errorf("%s is absent or empty", path)
		}
	}
}

// runsAndWatches also watches a program with no compiler at hand, which takes the prebuilt stand-in.
func (d *developer) runsAndWatches(jetlag string) {
	d.t.Helper()
	d.runs(jetlag, "version").exits(0, "jetlag v0.")
	s := d.runs(jetlag, "run", "--backend", "cpu", "--frames", "300", "--json").summary()
	if s.Frames != 300 || !s.Complete {
		d.t.Errorf("%+v", s)
	}
	preloaded := d.runs("env", "PATH=/nowhere", jetlag, "watch", "--", "/bin/sh", "-c",
		"echo $LD_PRELOAD").stdout.String()
	if !strings.Contains(preloaded, "/prebuilt-standin-") {
		d.t.Errorf("it preloads %s", preloaded)
	}
}

func TestDistDebInstallsAndItsRemovalRestoresTheClocks(t *testing.T) {
	debs := []string{packaged(t, "jetlag_*_"+runtime.GOARCH+".deb"), packaged(t, "jetlag-hub_*_"+runtime.GOARCH+".deb")}
	d := newDeveloper(t)
	d.runs("sh", "-c", "cd "+*distDir+" && sha256sum --strict -c SHA256SUMS")
	o := &owner{user: d.user, root: d.path("root")}
	if err := fakeboard.WritePlain("orin-nano-jp6", o.root); err != nil {
		t.Fatal(err)
	}
	d.runs("mkdir", "-p", "root/var/lib/dpkg/updates", "root/var/lib/dpkg/info", "root/var/log")
	d.write("root/var/lib/dpkg/status", "")
	dpkg := func(args ...string) {
		d.runs("dpkg", append([]string{"--root", o.root, "--force-depends,script-chrootless,not-root"}, args...)...)
	}
	dpkg(append([]string{"--install"}, debs...)...)
	jetlag := d.path("root/usr/bin/jetlag")
	d.runsAndWatches(jetlag)
	d.runs(jetlag, "agent", "--check", "--sysroot", o.root).exits(0, "link none")
	d.runs(d.path("root/usr/bin/jetlag-hub"), "version")
	d.has(
		"root/etc/jetlag/agent.toml",
		"root/usr/lib/systemd/system/jetlag-agent.service",
		"root/usr/lib/tmpfiles.d/jetlag.conf",
		"root/usr/lib/jetlag/jetlag-standin.so",
		"root/usr/share/bash-completion/completions/jetlag",
		"root/usr/share/man/man1/jetlag-clocks-apply.1.gz",
		"root/usr/share/doc/jetlag/third-party-licences",
		"root/usr/share/jetlag-hub/monitoring/alerts.yml",
	)
	if enabled := must(filepath.Glob(o.root + "/*/systemd/system/*.wants")); len(enabled) > 0 {
		t.Error(enabled)
	}

	const floor = "/sys/class/devfreq/17000000.gpu/min_freq"
	d.runs(jetlag, "clocks", "apply", "--gpu", "612MHz", "--persist",
		"--sysroot", o.root, "--state-dir", o.root+"/var/lib/jetlag")
	d.has("root"+enabledUnit, "root"+persistFile)
	d.write("root/var/lib/jetlag/data", "kept")
	applied := o.fileHolds(floor)
	dpkg("--purge", "jetlag", "jetlag-hub")
	if applied != "612000000" || o.fileHolds(floor) != "306000000" {
		t.Errorf("the GPU's floor went from %s to %s", applied, o.fileHolds(floor))
	}
	d.has("root/var/lib/jetlag/data")
	if len(must(filepath.Glob(o.root+"/usr/bin/*"))) > 0 {
		t.Error("a program is left")
	}
	o.hasNothingPersisted()

	// A copy of a board's disk has no /sys.
	dpkg("--install", debs[0])
	d.runs(jetlag, "clocks", "apply", "no-idle", "--persist", "--sysroot", o.root, "--state-dir", d.path("state"))
	d.runs("mv", "root/sys", "sys")
	dpkg("--remove", "jetlag")
	o.hasNothingPersisted()
}

func TestDistInstallsFromAClone(t *testing.T) {
	packaged(t, "SHA256SUMS")
	d := newDeveloper(t)
	d.runs("git", "clone", "-q", "file://"+testenv.Root(), "clone")
	d.runs("make", "-C", "clone", "install", "PREFIX="+d.path("prefix"))
	d.runs("rm", "-rf", "clone")
	d.runsAndWatches(d.path("prefix/bin/jetlag"))
	d.runs("grep", "-x", "ExecStart="+d.path("prefix/bin/jetlag")+" agent",
		"prefix/lib/systemd/system/jetlag-agent.service")
}

// unpack returns the folder of the binary from a tarball.
func (u *user) unpack(arch string) string {
	u.runs("tar", "--strip-components=1", "-xzf", packaged(u.t, "jetlag-[0-9]*-"+arch+".tar.gz"))
	return u.path("lib/jetlag")
}

func TestDistNeedsNoNewerSystemThanTheOldestBoards(t *testing.T) {
	for arch, loader := range map[string]string{
		"amd64": "/lib64/ld-linux-x86-64.so.2",
		"arm64": "/lib/ld-linux-aarch64.so.1",
		"armv7": "/lib/ld-linux-armhf.so.3",
	} {
		dir := newUser(t).unpack(arch)
		if size := must(os.Stat(dir + "/jetlag")).Size(); size > 20e6 {
			t.Errorf("%s has %d bytes", arch, size)
		}
		program := must(elf.Open(dir + "/jetlag"))
		defer program.Close()
		needed := must(program.ImportedLibraries())
		got := string(must(io.ReadAll(program.Section(".interp").Open())))
		if got != loader+"\x00" || !slices.Contains(needed, "libpthread.so.0") ||
			!slices.Contains(needed, "libc.so.6") {
			t.Errorf("%s has the loader %q, and needs %v", arch, got, needed)
		}
		if arch == "armv7" {
			continue // it builds the stand-in on first use
		}
		standin := must(elf.Open(dir + "/jetlag-standin.so"))
		defer standin.Close()
		for _, symbol := range must(standin.ImportedSymbols()) {
			minor, _, _ := strings.Cut(strings.TrimPrefix(symbol.Version, "GLIBC_2."), ".")
			if len(minor) > 1 && minor > "17" {
				t.Errorf("the stand-in for %s needs %s of %s", arch, symbol.Name, symbol.Version)
			}
		}
	}
}

// emulating has the kernel start qemu for a machine's programs, as jetlag's worker and guard need. Only its own
// namespace is affected. qemu opens its prefix in place of the root folder, from which jetlag walks to a file. So the
// prefix has the test's files, beside the libraries.
const emulating = `mount -t binfmt_misc none /proc/sys/fs/binfmt_misc && ` +
	`printf '%s' ":board:M:18:$1::$2:P" >/proc/sys/fs/binfmt_misc/register && ` +
	`mount -t tmpfs none /mnt && mkdir -p /mnt/lib "/mnt$4" && ` +
	`mount --bind "$3/lib" /mnt/lib && mount --rbind "$4" "/mnt$4" && ` +
	`shift 4 && QEMU_LD_PREFIX=/mnt exec "$@"`

func TestDistRunsOnEachKindOfBoardUnderEmulation(t *testing.T) {
	for _, c := range []struct{ arch, goarch, machine, qemu, libraries, board string }{
		{"arm64", "arm64", `\xb7\x00`, "qemu-aarch64", "/usr/aarch64-linux-gnu", "orin-nano-jp6"},
		{"armv7", "arm", `\x28\x00`, "qemu-arm", "/usr/arm-linux-gnueabihf", "tk1"},
	} {
		u := newUser(t)
		jetlag := u.unpack(c.arch) + "/jetlag"
		u.env = append(u.env, fakecuda.NewFor(t, c.goarch).Env())
		o := withBoard(u, c.board)
		do := func(line string) *process {
			emulated := []string{
				"-Urm", "sh", "-c", emulating, "sh",
				c.machine, testenv.Tool(t, c.qemu), c.libraries, os.TempDir(), jetlag,
			}
			return u.runs("unshare", append(emulated, o.args(line)...)...)
		}
		own := do("run --backend cuda --profile gpu-max --rate 300 --frames 50 --period 20ms --verify " +
			"--hang-timeout 1m --out r --json").summary()
		o.awaitRestored()
		read := u.report("r")
		if read.Checked != 50 || read.Wrong != 0 || !read.Complete || read.Latency["work"] != own.Latency["work"] ||
			read.Manifest["host"].(map[string]any)["arch"] != c.goarch {
			t.Errorf("%s: %+v", c.arch, read)
		}
		do("clocks apply max")
		if maps.Equal(o.began, o.State()) {
			t.Errorf("%s: max changed nothing", c.arch)
		}
		do("clocks restore")
		o.awaitRestored()
	}
}
