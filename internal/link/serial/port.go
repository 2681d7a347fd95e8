package serial

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
	"time"

	"go.bug.st/serial"
	"golang.org/x/sys/unix"

	"jetlag/internal/link/serial/wire"
)

// An opener opens one port, again and again, and checks it each time.
type opener struct {
	path   string
	baud   int
	system system
	tried  bool
}

// permanentAtFirst makes an error permanent on the first try, when someone is there to be told. Later, jetlag
// waits: a port that comes back may not have its group yet, and an agent must outlast a login.
func (o *opener) permanentAtFirst(err error) error {
	if o.tried {
		return err
	}
	return wire.PermanentError{Err: err}
}

func (o *opener) notAPort() error {
	err := fmt.Errorf("%s is not a serial port: give one such as /dev/ttyTHS1 or /dev/ttyUSB0", o.path)
	return wire.PermanentError{Err: err}
}

func (o *opener) open() (_ io.ReadWriteCloser, err error) {
	defer func() { o.tried = o.tried || !errors.As(err, new(wire.PermanentError)) }()
	// Opening is not harmless: it raises DTR, and arms a watchdog. So all is checked before.
	var node unix.Stat_t
	if err := unix.Stat(o.path, &node); err != nil {
		return nil, o.explain(err, nil)
	}
	port := device(node.Rdev)
	if node.Mode&unix.S_IFMT != unix.S_IFCHR || o.system.isOtherDevice(port) {
		return nil, o.notAPort()
	}
	if o.system.isConsole(port) {
		err := fmt.Errorf("%s is a console, where the kernel or a shell would take jetlag's bytes for keys: "+
			"give another port, or log in there and use jetlag dump", o.path)
		return nil, wire.PermanentError{Err: err}
	}
	h, held := o.system.holder(port)
	if held && h.isLogin {
		return nil, o.permanentAtFirst(fmt.Errorf("%s has a login on it, %v, "+
			"which would take jetlag's bytes for keys: %s. If it is the only line, log in there and use jetlag dump",
			o.path, h, o.system.loginFix(o.path)))
	}
	if held {
		return nil, fmt.Errorf("%s is in use by %v: end that, or give another port", o.path, h)
	}
	file, err := os.OpenFile(o.path, os.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, o.explain(err, &node)
	}
	p := openPort{file}
	if err := o.setUp(p); err != nil {
		return nil, errors.Join(o.explain(err, &node), file.Close())
	}
	return p, nil
}

// setUp has the library set the mode. Its own descriptor carries no data: a watched program would
// inherit it, and closing it does not end a blocked write. Its exclusive mode does not bind root, as a lock does.
func (o *opener) setUp(p openPort) error {
	err := p.control(func(fd int) error {
		if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); err != nil {
			return err
		}
		return unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
	})
	if err != nil {
		return err
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	same, err := serial.Open(o.path, &serial.Mode{BaudRate: o.baud}) // 8N1 and raw, with DTR and RTS left alone
	if err != nil {
		return err
	}
	return errors.Join(same.ResetInputBuffer(), same.Close())
}

func (o *opener) explain(err error, node *unix.Stat_t) error {
	var refused *serial.PortError
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENXIO), errors.Is(err, unix.ENODEV):
		return fmt.Errorf("there is no port %s: "+
			"plug it in, or find its name with ls /dev/ttyTHS* /dev/ttyUSB* /dev/ttyACM*", o.path)
	case errors.Is(err, fs.ErrPermission):
		return o.permanentAtFirst(fmt.Errorf("no permission for %s: %s", o.path, permissionFix(node)))
	case errors.Is(err, unix.EBUSY), errors.Is(err, unix.EWOULDBLOCK):
		return fmt.Errorf("%s is in use by another program: "+
			"find it with sudo fuser -v %[1]s and end it, or give another port", o.path)
	case errors.Is(err, unix.ENOTTY), errors.Is(err, unix.ENOTDIR):
		return o.notAPort()
	case errors.As(err, &refused):
		return o.permanentAtFirst(fmt.Errorf("%s cannot be set to %d baud (%w): try another rate, or another port",
			o.path, o.baud, err))
	}
	return fmt.Errorf("cannot open %s (%w): check that it is the right port, and plugged in", o.path, err)
}

func permissionFix(node *unix.Stat_t) string {
	if node != nil && node.Gid != 0 && node.Mode&0o060 == 0o060 {
		if group, err := user.LookupGroupId(strconv.Itoa(int(node.Gid))); err == nil {
			return fmt.Sprintf("run sudo usermod -aG %s $USER and log in again, or use sudo", group.Name)
		}
	}
	return "use sudo, or give the port to the group dialout and join that"
}

type openPort struct{ *os.File }

// control does not use Fd, which would make reads and writes block beyond Close.
func (p openPort) control(do func(fd int) error) error {
	raw, err := p.SyscallConn()
	if err != nil {
		return err
	}
	var doErr error
	if err := raw.Control(func(fd uintptr) { doErr = do(int(fd)) }); err != nil {
		return err
	}
	return doErr
}

// Close gives a goodbye a moment to leave, and drops the rest, for which the kernel would wait 30 seconds.
func (p openPort) Close() error {
	_ = p.SetWriteDeadline(time.Now()) // nothing must be added meanwhile
	_ = p.control(func(fd int) error { // a port that has gone has nothing to drop
		for range 10 {
			if unsent, err := unix.IoctlGetInt(fd, unix.TIOCOUTQ); err != nil || unsent == 0 {
				return err
			}
			time.Sleep(10 * time.Millisecond)
		}
		return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCOFLUSH)
	})
	return p.File.Close()
}
