package embedded

import (
	"os"
	"strings"
	"testing"
)

func TestOnlyAnotherHubCanHoldTheDataFolder(t *testing.T) {
	dir := t.TempDir()
	held, err := lock(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	if _, err := lock(dir); err == nil || !strings.Contains(err.Error(), "another hub uses") {
		t.Errorf("a second hub got %v", err)
	}
	if info, err := os.Stat(held.Name()); err != nil || info.Mode()&0o077 != 0 {
		t.Errorf("others can open the lock: %v, %v", info, err)
	}
}
