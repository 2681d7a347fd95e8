package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"jetlag/internal/measure/watch/preload"
	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/testenv"
)

// A developer has a scripted program, and a fake driver for it.
type developer struct {
	*user
	kit      preloadtest.Kit
	launcher []string // what starts the program, if anything
}

// prebuild puts the stand-in beside the binary, as a package does, so that no test waits for a compiler.
var prebuild = sync.OnceValue(func() error {
	if err := os.Chmod(filepath.Dir(binary), 0o755); err != nil {
		return err
	}
	return preload.Build("cc", filepath.Join(filepath.Dir(binary), preload.PrebuiltName))
})

func newDeveloper(t *testing.T) *developer {
	testenv.Tool(t, "cc")
	if prebuild() != nil {
		t.Fatal(prebuild())
	}
	d := &developer{user: newUser(t), kit: preloadtest.New(t, preloadtest.Options{})}
	d.env = append(d.env, d.kit.Env(), "SUDO_UID=")
	return d
}

func (d *developer) prepare(flags, script string) *process {
	// Which frames are start-up depends on the machine's noise, so all count unless the flags say otherwise.
	watch := strings.Fields("watch --force --out r --warmup 0 " + flags)
	program := d.kit.Args(preloadtest.ProcAddress2, script)
	return d.command(binary, slices.Concat(watch, []string{"--"}, d.launcher, program)...)
}

func (d *developer) watch(flags, script string) *process {
	d.t.Helper()
	return d.prepare(flags, script).start()
}

func (d *developer) recorded() watchSummary {
	d.t.Helper()
	return decode[watchSummary](d.start("report --json r").exits(0))
}

// These are statements for the scripted program.
const (
	upload   = "cuMemcpyHtoDAsync_v2 device pinned 4096;"
	launch   = "cuLaunchKernel kernel:blur gpu=40;"
	download = "cuMemcpyDtoHAsync_v2 pinned device 64;"
	wait     = "cuStreamSynchronize;"
	frame    = upload + launch + download + wait
	push     = "nvtxRangePushA 'frame;"
	pop      = "nvtxRangePop;"
)

func repeat(n int, body string) string { return fmt.Sprintf("repeat %d { %s };", n, body) }
