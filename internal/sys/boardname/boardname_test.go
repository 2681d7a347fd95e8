package boardname

import (
	"os"
	"path/filepath"
	"testing"

	"jetlag/profiles"
)

func TestEachSourceOfANameOutranksThoseBefore(t *testing.T) {
	board := profiles.Controller{Root: t.TempDir(), StateDir: t.TempDir()}
	write := func(path, text string) error {
		path = filepath.Join(board.Root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return os.WriteFile(path, []byte(text), 0o644)
	}
	then := func(err error, want string) {
		t.Helper()
		if got := Of(board); err != nil || got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	host, err := os.Hostname()
	then(err, host)
	then(write("proc/sys/kernel/hostname", "container\n"), "container")
	then(write("etc/hostname", "# set at the factory\n\ntegra\r\n"), "tegra")
	then(write(AgentConfig, "board = "), "tegra")
	then(write(AgentConfig, "board = 7\n"), "7")
	then(write(AgentConfig, "\ufeffboard = 'robot-7'\r\n[labels]\r\nboard = 'orin'\r\n"), "robot-7")
	then(Keep(board, "#8 in hall 2"), "#8 in hall 2")
	then(Keep(board, ""), "tegra")
}
