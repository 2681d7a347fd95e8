// Package robot makes programs that are shaped like a robot's nodes, and reads their own accounts of their frames.
// They run on a fake driver of their own, whose GPU time is sleep.
package robot

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Sources is the folder c.
//
//go:embed c
var Sources embed.FS

// Build compiles the program and its driver into a folder, and returns the program's path.
func Build(dir string) (string, error) { return BuildWith("cc", dir) }

// BuildWith is like [Build], with another compiler, such as a board's.
func BuildWith(compiler, dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "robot-sources")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := os.CopyFS(scratch, Sources); err != nil {
		return "", err
	}
	driver := filepath.Join(dir, "libcuda.so.1")
	program := filepath.Join(dir, "robot")
	for _, args := range [][]string{
		{"-o", driver, "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "driver.c"},
		// Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, which may lead to a real driver.
		{"-o", program, "main.c", "input.c", "block.c", "gpu.c", "support.c", driver, "-lm",
			"-Wl,--disable-new-dtags,-rpath,$ORIGIN"},
	} {
		compile := exec.Command(compiler, append([]string{"-std=gnu11", "-O2", "-Wall", "-pthread"}, args...)...)
		compile.Dir = filepath.Join(scratch, "c")
		if text, err := compile.CombinedOutput(); err != nil {
			return "", fmt.Errorf("compiling %s: %w\n%s", filepath.Base(args[1]), err, text)
		}
	}
	return program, nil
}
