package notify

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/selfexec"
)

const proxyName = "notify-proxy"

// A proxy is a process of the service other than the main one. It sends systemd what comes on its standard input.
// A nil one does nothing.
type proxy struct {
	command *exec.Cmd
	socket  int
}

// startProxy returns nil if that fails.
func startProxy() *proxy {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	input := os.NewFile(uintptr(ends[1]), "notifications")
	defer input.Close()
	p := &proxy{command: selfexec.Command(context.Background(), proxyName), socket: ends[0]}
	p.command.Stdin = input
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of signals to the program's group
	if err := p.command.Start(); err != nil {
		_ = unix.Close(p.socket) // it was never used
		return nil
	}
	return p
}

func (p *proxy) send(m message) {
	if p != nil {
		m.send(p.socket, nil)
	}
}

// stop waits until all has been sent.
func (p *proxy) stop() {
	if p != nil {
		_ = unix.Close(p.socket) // nothing is buffered at this end
		_ = p.command.Wait()     // it has nothing to report
	}
}

// ProxyMain does a proxy's work and exits, if this process was started as one. Otherwise it returns at once.
func ProxyMain() {
	if os.Args[0] != proxyName {
		return
	}
	selfexec.TakeName()
	// systemd signals all of a service's processes, and the program has things to say while it stops.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT)
	for m := range receive(syscall.Stdin) {
		m.sendToSystemd()
	}
	os.Exit(0)
}
