package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"jetlag/internal/link/agentsock"
)

// defaultGroup is that of the users who may use a Jetson's GPU, and so have programs to watch.
const defaultGroup = "video"

func listen(socket agentsock.Link, groupName string) (net.Listener, error) {
	listener, err := socket.Listen()
	if err != nil {
		return nil, fmt.Errorf("%w; JETLAG_AGENT can name another place for the socket", err)
	}
	err = shareWith(string(socket), cmp.Or(groupName, defaultGroup))
	if err != nil && groupName == "" {
		// The default group need not exist. The socket is then only for the agent's own user.
		err = os.Chmod(string(socket), 0o600)
	}
	if err != nil {
		err = fmt.Errorf("socket_group: %w: give a group that exists, and that the agent's user is in", err)
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func shareWith(path, groupName string) error {
	group, err := user.LookupGroup(groupName)
	if err != nil {
		return err
	}
	id, _ := strconv.Atoi(group.Gid) // it is decimal on Linux
	if err := os.Chown(path, -1, id); err != nil {
		return err
	}
	return os.Chmod(path, 0o660)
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
