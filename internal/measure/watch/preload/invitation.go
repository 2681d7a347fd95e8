package preload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/proctree"
)

// An Invitation is the session of processes that are running already. Each looks for a link with its own id in its
// /dev/shm, and prefers that to the agent.
type Invitation struct {
	private

	place *os.File
	owner Owner
	links []string
}

// OpenInvitation makes a run directory that a process can reach, in whichever mount namespace it is.
func OpenInvitation(pid int, o Options) (*Invitation, error) {
	place, owner, err := placeOf(pid)
	if err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		o.Owner = &owner
	}
	p, err := openPrivate([]string{pathThrough(place, "")}, o, false)
	if err != nil {
		return nil, errors.Join(err, place.Close())
	}
	return &Invitation{private: p, place: place, owner: owner}, nil
}

// placeOf follows no link within the process's own files, since that would lead into jetlag's.
func placeOf(pid int) (*os.File, Owner, error) {
	var process unix.Stat_t
	if err := unix.Stat(fmt.Sprint("/proc/", pid), &process); err != nil {
		return nil, Owner{}, err
	}
	dir, err := os.Open(fmt.Sprintf("/proc/%d/root", pid))
	if err != nil {
		return nil, Owner{}, err
	}
	for _, name := range []string{"dev", "shm"} {
		inner, err := openIn(dir, name, unix.O_RDONLY|unix.O_DIRECTORY)
		_ = dir.Close() // it was only read
		if err != nil {
			return nil, Owner{}, fmt.Errorf("its /dev/shm: %w", err)
		}
		dir = inner
	}
	return dir, Owner{UID: process.Uid, GID: process.Gid}, nil
}

// Invite has a process with the stand-in come, within about a second of its next calls.
func (i *Invitation) Invite(pid int) error {
	place, owner, err := placeOf(pid)
	if err != nil {
		return err
	}
	defer place.Close()
	theirs, _ := place.Stat() // without it, they are not the same
	ours, _ := i.place.Stat()
	if !os.SameFile(theirs, ours) || owner.UID != i.owner.UID {
		return errors.New("it has another user, or another /dev/shm")
	}
	name := fmt.Sprintf("%s%d-%d", directoryPrefix, pidNamespace(pid), proctree.OwnID(pid))
	err = unix.Symlinkat(filepath.Base(i.directory.path), int(i.place.Fd()), name)
	if errors.Is(err, unix.EEXIST) {
		return errors.New("another jetlag watch records it")
	}
	if err != nil {
		return err
	}
	i.links = append(i.links, name)
	// In a folder such as this, the kernel lets a process follow only its user's own links.
	return unix.Fchownat(int(i.place.Fd()), name, int(owner.UID), -1, unix.AT_SYMLINK_NOFOLLOW)
}

// Close stops the recording, and the processes go back to the agent, if there is one.
func (i *Invitation) Close() error {
	if i.closed {
		return nil
	}
	for _, name := range i.links {
		_ = unlinkIn(i.place, name) // one that stays is swept up later
	}
	return errors.Join(i.private.Close(), i.place.Close())
}
