package cudaops

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakecuda"
)

func TestOnlyAnAbsentDriverIsNoDriver(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	dir := t.TempDir()
	absent := filepath.Join(dir, "absent.so")
	broken := filepath.Join(dir, "broken.so")
	if err := os.WriteFile(broken, []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := find([]string{"libabsent.so.1", absent}, []string{absent}); !errors.Is(err, ErrNoDriver) {
		t.Errorf("nothing installed: %v", err)
	}
	if _, err := find([]string{absent, fakecuda.New(t).Path}, nil); err != nil {
		t.Errorf("a driver in the second place: %v", err)
	}
	for want, paths := range map[string][2]string{"reinstall": {broken, absent}, "--runtime nvidia": {absent, dir}} {
		_, err := find(paths[:1], paths[1:])
		if err == nil || errors.Is(err, ErrNoDriver) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestJetPack72HasALibraryForEachKernelDriver(t *testing.T) {
	for hasNvgpu, want := range map[bool]string{true: "/nvgpu/libcuda.so.1", false: "/openrm/libcuda.so.1"} {
		if got := jetPack72Libraries(hasNvgpu)[0]; got != "/opt/nvidia/l4t-gpu-libs"+want {
			t.Errorf("with nvgpu %v: %s", hasNvgpu, got)
		}
	}
}
