package fakeboard_test

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeboard"
)

const (
	gbus     = "/sys/kernel/debug/clock/override.gbus/"
	nanoEMC  = "/sys/kernel/debug/clk/override.emc/"
	bpmpEMC  = "/sys/kernel/debug/bpmp/debug/clk/emc/"
	halt     = "/sys/kernel/debug/bpmp/debug/bwmgr/bwmgr_halt"
	clockCap = "/sys/kernel/nvpmodel_clk_cap/emc"
	bwmgr    = "/sys/class/devfreq/bwmgr/"
	nanoGPU  = "/sys/class/devfreq/57000000.gpu/"
	tx2GPU   = "/sys/class/devfreq/17000000.gp10b/"
	orinGPU  = "/sys/class/devfreq/17000000.gpu/"
	cpus     = "/sys/devices/system/cpu/"
	cpu0     = cpus + "cpu0/cpufreq/"
	thermal  = "/sys/class/thermal/"
	status   = "/var/lib/nvpmodel/status"
	bootID   = "/proc/sys/kernel/random/boot_id"
)

// board fails its test where the fake does not answer as expected.
type board struct {
	*fakeboard.Board
	t *testing.T
}

func boot(t *testing.T, name string) board { return board{fakeboard.New(t, name), t} }

func eachBoard(t *testing.T, test func(t *testing.T, b board, name string)) {
	for _, name := range fakeboard.Names() {
		t.Run(name, func(t *testing.T) { test(t, boot(t, name), name) })
	}
}

func (b board) read(file string) string {
	b.t.Helper()
	text, err := b.Read(file)
	if err != nil {
		b.t.Fatal(err)
	}
	return strings.TrimSpace(text)
}

func (b board) number(file string) int64 {
	b.t.Helper()
	n, err := strconv.ParseInt(b.read(file), 10, 64)
	if err != nil {
		b.t.Fatal(err)
	}
	return n
}

// reads reads the file once for each expected text.
func (b board) reads(file string, texts ...string) {
	b.t.Helper()
	for i, want := range texts {
		if got := b.read(file); got != want {
			b.t.Errorf("read %d of %s gives %q, want %q", i+1, file, got, want)
		}
	}
}

func (b board) write(file string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		if err := b.Write(file, text); err != nil {
			b.t.Fatal(err)
		}
	}
}

func (b board) refuses(file, text string, want error) {
	b.t.Helper()
	wantError(b.t, b.Write(file, text), want)
}

func (b board) readFails(file string, want error) {
	b.t.Helper()
	_, err := b.Read(file)
	wantError(b.t, err, want)
}

func (b board) wantFaults(count int) {
	b.t.Helper()
	if faults := b.Faults(); len(faults) != count {
		b.t.Errorf("faults are %q, want %d", faults, count)
	}
}

// glob takes wildcards in any part of the path.
func (b board) glob(pattern string) []string {
	if pattern == "/" {
		return []string{"/"}
	}
	var found []string
	for _, dir := range b.glob(path.Dir(pattern)) {
		names, _ := b.List(dir)
		for _, name := range names {
			if ok, _ := path.Match(path.Base(pattern), name); ok {
				found = append(found, path.Join(dir, name))
			}
		}
	}
	return found
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	var pathError *fs.PathError
	if !errors.As(err, &pathError) || !errors.Is(pathError.Err, want) {
		t.Errorf("got %v, want a path error around %v", err, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func wantNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
