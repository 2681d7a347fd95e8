package preload

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

//go:embed c
var source embed.FS

// With -z now, the C library's symbols are bound at the start, and not within one of the program's calls.
// A thread that is cancelled in a wait unwinds through a wrapper, and armv7 has no tables for that by default.
var compilerFlags = strings.Fields("-std=gnu99 -O2 -Wall -shared -fPIC -fvisibility=hidden -funwind-tables -pthread " +
	"-s -Wl,-z,nodelete,-z,now,-z,defs,--version-script=c/versions.map")

// sourceVersion changes with the source, and with how it is built.
var sourceVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	fmt.Fprintln(hash, compilerFlags)
	names, _ := fs.Glob(source, "c/*") // the pattern is valid
	for _, name := range names {
		text, _ := source.ReadFile(name) // it is embedded
		fmt.Fprintf(hash, "%s %d %s", name, len(text), text)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:10])
})

// Build compiles the library into the file out, which it replaces in one step. The result loads
// only where glibc is at least as new as the compiler's.
func Build(compiler, out string, extraFlags ...string) error {
	dir, err := os.MkdirTemp(filepath.Dir(out), "building-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, source); err != nil {
		return err
	}
	args := slices.Concat(compilerFlags, extraFlags)
	args = append(args, fmt.Sprintf("-DSOURCE_VERSION=%q", sourceVersion()))
	args = append(args, "-o", PrebuiltName, "c/all.c", "c/dlsym_entry.S", "-ldl")
	command := exec.Command(compiler, args...)
	command.Dir = dir
	// Under sudo, the usual place for the compiler's temporary files may be one in which the user can swap them.
	command.Env = append(os.Environ(), "TMPDIR=.")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building the preload library with %s: %w\n%s", compiler, err, output)
	}
	built := filepath.Join(dir, PrebuiltName)
	if err := os.Chmod(built, 0o755); err != nil {
		return err
	}
	return os.Rename(built, out)
}
