package live

import (
	"os"
	"os/exec"
	"syscall"
)

// cleanUpAtDeath starts a shell that writes the codes to the terminal if this process dies, even by kill -9,
// before it has called cancel. The shell learns of the death when its standard input ends.
func cleanUpAtDeath(terminal *os.File, codes string) (cancel func()) {
	shell := exec.Command("/bin/sh", "-c", `trap '' TTOU; read -r line; printf %s "$CLEAN_UP"`)
	shell.Stdout = terminal
	shell.Env = []string{"CLEAN_UP=" + codes}
	// In a group of its own, it outlives a signal to the whole job.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := shell.StdinPipe(); err != nil {
		return func() {}
	}
	if err := shell.Start(); err != nil {
		return func() {} // A container may have no shell.
	}
	return func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
	}
}
