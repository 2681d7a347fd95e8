package files_test

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"jetlag/internal/sys/files"
)

func TestAStateFolderIsRootsOwnAndLiesBehindNoPlantedLink(t *testing.T) {
	underSudo(t)
	defer syscall.Umask(syscall.Umask(0o077))
	root, err := files.OpenState("lib/state")
	check(t, err)
	check(t, root.WriteFile("file", []byte("new"), 0o600), root.Close())
	for _, path := range []string{"lib", "lib/state"} {
		info, err := os.Stat(path)
		if err != nil || info.Mode().Perm() != 0o755 || owner(path) != "0:0" || content("lib/state/file") != "new" {
			t.Errorf("%s: %v, of %s, %v", path, info, owner(path), err)
		}
	}
	check(t, plant(stranger, "../closed", "tmp/state"))
	for _, path := range []string{"tmp/state", "tmp/state/spool"} {
		if _, err := files.OpenState(path); !errors.Is(err, files.ErrUntrusted) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
