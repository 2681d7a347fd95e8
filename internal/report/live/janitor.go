package live

import (
	"os"
	"os/exec"
	"syscall"
)

// hireJanitor starts a process that writes to the terminal if this one dies, even by kill -9, before it has dismissed that.
func hireJanitor(terminal *os.File, cleanUp string) (dismiss func()) {
	janitor := exec.Command("/bin/sh", "-c", `trap '' TTOU; read -r line; printf %s "$CLEAN_UP"`)
	// In a group of its own, it outlives a signal to the whole job.
	janitor.Stdout = terminal
	janitor.Env = []string{"CLEAN_UP=" + cleanUp}
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := janitor.StdinPipe(); err != nil || janitor.Start() != nil {
		return func() {} // a container may have no shell
	}
	return func() {
		_ = janitor.Process.Kill()
		_ = janitor.Wait()
	}
}
