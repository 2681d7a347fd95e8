package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"jetlag/internal/link/agentsock"
)

// defaultGroup is that of the users who may use a Jetson's GPU, and so have programs to watch.
const defaultGroup = "video"

const fixGroup = "give a group that exists, and that the agent's user is in"

// findGroup returns the id of the group that may use the agent. The default one need not exist, and is then nil.
func findGroup(name string) (*int, error) {
	group, err := user.LookupGroup(cmp.Or(name, defaultGroup))
	if group == nil && name == "" {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("socket_group: %w: %s", err, fixGroup)
	}
	id, err := strconv.Atoi(group.Gid)
	return &id, err
}

// listen makes the socket. If the group cannot have it and is not required, it is only for the agent's own user.
func listen(socket agentsock.Link, group *int, groupRequired bool) (net.Listener, error) {
	listener, err := socket.Listen()
	if err != nil {
		return nil, fmt.Errorf("%w; JETLAG_AGENT can name another place for the socket", err)
	}
	if group == nil {
		return listener, nil
	}
	if err := shareWith(socket.Path(), *group); err != nil && groupRequired {
		return nil, errors.Join(fmt.Errorf("socket_group: %w: %s", err, fixGroup), listener.Close())
	}
	return listener, nil
}

// shareWith works on what it has opened, since in another user's folder a link may take the socket's place.
func shareWith(path string, group int) error {
	socket, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer socket.Close()
	if info, err := socket.Stat(); err != nil || info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s has been replaced", path)
	}
	opened := fmt.Sprint("/proc/self/fd/", socket.Fd())
	if err := os.Chown(opened, -1, group); err != nil {
		return err
	}
	return os.Chmod(opened, 0o660)
}

// samePlace compares paths that need not exist yet.
func samePlace(a, b string) bool {
	resolve := func(path string) string {
		path, _ = filepath.Abs(path) // without a working folder, listening fails too
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			return filepath.Join(dir, filepath.Base(path))
		}
		return path
	}
	return resolve(a) == resolve(b)
}
