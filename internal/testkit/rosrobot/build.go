package rosrobot

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"jetlag/internal/sys/lockfile"
	"jetlag/internal/testkit/fakeros"
	"jetlag/scripts/shapes/robot"
)

//go:embed nodes fakenodes
var sources embed.FS

// build returns a folder with the sources in nodes, and the compiled program as build/nodes, or for the fake as fake.
func (d Distribution) build() (string, error) {
	if d.Fake != "" {
		return cached(d.Name, textOf(fakeros.Sources, "c")+textOf(sources, "fakenodes"), d.compileFake)
	}
	// An upgrade of the distribution needs a new build too.
	library, err := os.Stat(filepath.Join(d.Prefix, "lib/librclcpp.so"))
	if err != nil {
		return "", err
	}
	return cached(d.Name, fmt.Sprintln(d.Prefix, library.ModTime().UnixNano())+textOf(sources, "nodes"), d.compile)
}

func (d Distribution) compile(dir string) error {
	if err := os.CopyFS(dir, sources); err != nil {
		return err
	}
	const script = `. "$1/setup.bash" &&
		cmake -S nodes -B build -DCMAKE_PREFIX_PATH="$1" -DPython3_EXECUTABLE="$2" && cmake --build build`
	compile := exec.Command("bash", "-c", script, "bash", d.Prefix, python)
	compile.Dir = dir
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("compiling the nodes for %s: %w\n%s", d.Name, err, output)
	}
	return nil
}

func (d Distribution) compileFake(dir string) error {
	if err := os.CopyFS(dir, sources); err != nil {
		return err
	}
	if err := fakeros.Build(dir, d.Fake); err != nil {
		return err
	}
	return fakeros.Compile(dir, d.Fake, "-o", "fake", "fakenodes/nodes.c")
}

// buildDriver returns a folder with the fake libcuda.so.1.
func buildDriver() (string, error) {
	return cached("driver", textOf(robot.Sources, "c"), func(dir string) error {
		_, err := robot.Build(dir)
		return err
	})
}

// cached returns a folder in the user's cache, which is filled once for each input.
func cached(name, input string, fill func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256([]byte(input))
	dir := filepath.Join(cache, "jetlag-rosrobot", fmt.Sprintf("%s-%x", name, hash[:8]))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock, err := lockfile.Take(dir+".lock", 10*time.Minute)
	if err != nil {
		return "", err
	}
	defer lockfile.Release(lock)
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(complete, nil, 0o644)
}

// textOf returns the names and the contents of a folder's files.
func textOf(files embed.FS, folder string) string {
	var all strings.Builder
	names, _ := fs.Glob(files, folder+"/*") // the pattern is valid
	for _, name := range names {
		text, _ := files.ReadFile(name) // it is embedded
		fmt.Fprintf(&all, "%s %d %s", name, len(text), text)
	}
	return all.String()
}
