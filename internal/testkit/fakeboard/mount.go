package fakeboard

import (
	"os"
	"syscall"
	"testing"

	"jetlag/internal/testkit/testenv"
)

// Mount returns a root folder in which another process finds this board. Its /sys is served by the fake
// kernel through FUSE; the rest are ordinary files, which the scenario controls keep up to date.
//
// This process serves the mount, so a child must not have its working folder there: starting it could deadlock.
func (b *Board) Mount(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	sys := root + "/sys"
	if err := os.Mkdir(sys, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := b.serve(sys); err != nil {
		testenv.Missing(t, "FUSE cannot be mounted: %v", err)
	}
	t.Cleanup(func() {
		b.mu.Lock()
		delete(b.roots, root)
		b.mu.Unlock()
		// Forcing fails the requests of a stuck client, and detaching does not wait for its open files.
		if err := syscall.Unmount(sys, syscall.MNT_FORCE|syscall.MNT_DETACH); err != nil {
			t.Errorf("unmount %s: %v", sys, err)
		}
	})

	b.mu.Lock()
	defer b.mu.Unlock()
	b.roots[root] = true
	if err := b.kernel.export(root, outsideSys); err != nil {
		t.Fatal(err)
	}
	return root
}
