package preload

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/testenv"
)

func expectError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestPrebuiltCopy(t *testing.T) {
	binary, err := os.Executable()
	must(t, err)
	prebuilt := filepath.Join(filepath.Dir(binary), PrebuiltName)
	o := Options{CacheDir: t.TempDir()}
	must(t, Build(testenv.Tool(t, "cc"), prebuilt, "-Werror"))
	defer os.Remove(prebuilt)
	t.Setenv("PATH", "")
	library, err := findLibrary(Options{CacheDir: "/dev/null/cache"})
	must(t, err)
	equal(t, library, prebuilt)
	library, err = findLibrary(o)
	must(t, err)

	image, err := os.ReadFile(prebuilt)
	must(t, err)
	for problem, change := range map[string][2]string{
		"another version": {sourceVersion(), strings.Repeat("0", len(sourceVersion()))},
		"does not load":   {"libc.so.6", "libq.so.6"},
	} {
		must(t, os.WriteFile(prebuilt, []byte(strings.ReplaceAll(string(image), change[0], change[1])), 0o600))
		_, err = findLibrary(o)
		expectError(t, err, problem)
		expectError(t, err, "install gcc")
		must(t, check(library, nil)) // a program that is running keeps the one that it began with
	}
}

func TestCache(t *testing.T) {
	testenv.Tool(t, "cc")
	o := Options{CacheDir: filepath.Join(preloadtest.PublicDir(t), "cache")}
	defer syscall.Umask(syscall.Umask(0o077))
	library, err := findLibrary(o)
	must(t, err)
	for _, path := range []string{library, o.CacheDir} {
		info, err := os.Stat(path)
		must(t, err)
		equal(t, info.Mode().Perm(), 0o755)
	}
	left, _ := os.ReadDir(o.CacheDir)
	equal(t, len(left), 1)

	t.Setenv("PATH", "")
	again, err := findLibrary(o)
	must(t, err)
	equal(t, again, library)

	for path, problem := range map[string]string{
		library:                  "no C compiler",
		o.CacheDir:               "another user",
		filepath.Dir(o.CacheDir): "another user",
	} {
		must(t, os.Chmod(path, 0o777))
		_, err = findLibrary(o)
		expectError(t, err, problem)
		must(t, os.Chmod(path, 0o755))
	}
	if os.Geteuid() == 0 {
		must(t, os.Chmod(o.CacheDir, 0o700))
		expectError(t, check(library, &Owner{UID: 65534, GID: 65534}), "does not load")
		must(t, os.Chown(o.CacheDir, 65534, 65534))
		_, err = findLibrary(o)
		expectError(t, err, "another user")
	}
}

func TestEnv(t *testing.T) {
	s := &Child{library: "/ours.so", private: private{directory: &runDirectory{path: "/run/ours"}}}
	base := []string{
		"A=1", "LD_PRELOAD=/old.so", "LD_PRELOAD=/a.so /opt/jetlag-standin.so /b.so", "JETLAG_WATCH=/run/old",
		"JETLAG_OFF=1", "NVTX_INJECTION32_PATH=/theirs.so", "ASAN_OPTIONS=x=1",
	}
	equal(t, s.Env(base), []string{
		"A=1", "JETLAG_WATCH=/run/ours", "LD_PRELOAD=/a.so:/b.so:/ours.so", "ASAN_OPTIONS=verify_asan_link_order=0:x=1",
		"NVTX_INJECTION64_PATH=/ours.so", "NVTX_INJECTION32_PATH=/theirs.so",
	})
}
