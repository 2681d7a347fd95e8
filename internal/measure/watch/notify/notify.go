// Package notify passes a watched program's notifications on to systemd.
//
// By default systemd hears only a service's main process, which is jetlag. So the program gets a socket of jetlag's,
// and jetlag sends what comes from the program as its own. What comes from the program's descendants is sent by a
// second process, so that the unit's NotifyAccess still decides whether that counts.
package notify

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/procstat"
)

const socketVariable = "NOTIFY_SOCKET"

// A Relay stands between one program and systemd. A nil one does nothing.
type Relay struct {
	socket  int
	address string
	done    chan struct{} // nil until it serves
	proxy   *proxy        // nil until a descendant has sent something
}

// Open returns nil if systemd awaits no notifications on a Unix socket.
func Open() (*Relay, error) {
	if systemd := os.Getenv(socketVariable); !strings.HasPrefix(systemd, "/") && !strings.HasPrefix(systemd, "@") {
		return nil, nil
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	// An abstract address needs no disk.
	r := &Relay{socket: socket, address: "@jetlag-notify-" + rand.Text()}
	err = unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	if err == nil {
		err = unix.Bind(socket, &unix.SockaddrUnix{Name: r.address})
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(socket))
	}
	return r, nil
}

// Env returns what to add to the program's environment.
func (r *Relay) Env() []string {
	if r == nil {
		return nil
	}
	return []string{socketVariable + "=" + r.address}
}

// Serve relays in the background, for the program with this id.
func (r *Relay) Serve(program int) {
	if r == nil {
		return
	}
	r.done = make(chan struct{})
	go func() {
		defer close(r.done)
		for m := range receive(r.socket) {
			r.pass(m, program)
		}
	}()
}

func (r *Relay) pass(m message, program int) {
	switch {
	case m.sender == nil:
	case int(m.sender.Pid) == program:
		m.text = asMainProcess(m.text, program, os.Getpid())
		m.sendToSystemd()
	// Anybody can write to an abstract address. A process of the service's own user may have ended by now.
	case int(m.sender.Uid) == os.Geteuid() || descendsFrom(int(m.sender.Pid), program):
		m.text = asMainProcess(m.text, program, os.Getpid())
		if r.proxy == nil {
			r.proxy = startProxy()
		}
		r.proxy.send(m)
	}
}

// asMainProcess has a message name jetlag, where it names the program as the main process.
// systemd would not learn how the program ends, since that is not its child.
func asMainProcess(text string, program, jetlag int) string {
	lines := strings.Split(text, "\n")
	i := slices.Index(lines, "MAINPID="+strconv.Itoa(program))
	if i < 0 {
		return text
	}
	lines[i] = "MAINPID=" + strconv.Itoa(jetlag)
	namesItAgain := func(line string) bool { return strings.HasPrefix(line, "MAINPIDFD") }
	return strings.Join(slices.DeleteFunc(lines, namesItAgain), "\n")
}

func descendsFrom(pid, ancestor int) bool {
	for pid > 1 && pid != ancestor {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // a process that has gone has no parent
		pid = int(procstat.Parse(stat).Number(procstat.Parent))
	}
	return pid == ancestor
}

// Close passes on what has been sent so far, and takes no more.
func (r *Relay) Close() {
	if r == nil {
		return
	}
	_ = unix.Shutdown(r.socket, unix.SHUT_RD) // it fails only for what is no socket
	if r.done != nil {
		<-r.done
	}
	r.proxy.stop()
	_ = unix.Close(r.socket) // it was only read
}
