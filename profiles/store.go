package profiles

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"jetlag/internal/sys/files"

	"golang.org/x/sys/unix"
)

// A store is where a board's journal is, and how all jetlags agree on that.
//
// Whoever makes a journal leaves a claim in the board's /run that points to it. Other jetlags follow the
// claim whatever their own state folder, so none takes another's changes for the board's original state.
type store struct {
	Root, Boot string
	Journal    string
}

type claim struct {
	Boot    string `json:"boot_id"`
	Journal string `json:"journal"`
}

func (c Controller) findStore() (s store, err error) {
	if s.Root, err = filepath.Abs(cmp.Or(c.Root, "/")); err == nil {
		s.Root, err = filepath.EvalSymlinks(s.Root)
	}
	if err != nil {
		return s, err
	}
	// A container has the board's boot id in its own /proc.
	const bootID = "/proc/sys/kernel/random/boot_id"
	if s.Boot, err = c.files().Read(bootID); err != nil {
		own, err := os.ReadFile(bootID)
		s.Boot = string(own)
		if err != nil {
			return s, fmt.Errorf("a journal needs to know which boot this is: %w; mount /proc", err)
		}
	}
	s.Boot = strings.TrimSpace(s.Boot)

	s.Journal = s.claimed()
	if s.Journal != "" {
		return s, nil
	}
	name := "clocks.json"
	if s.Root != "/" {
		sum := sha256.Sum256([]byte(s.Root))
		name = fmt.Sprintf("clocks-%x.json", sum[:6])
	}
	s.Journal, err = filepath.Abs(filepath.Join(cmp.Or(c.StateDir, DefaultStateDir), name))
	return s, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s store) claimPath() string {
	if run := filepath.Join(s.Root, "run"); exists(run) {
		return filepath.Join(run, "jetlag.claim")
	}
	return filepath.Join(s.Root, "jetlag.claim")
}

// claimed returns the path of the journal that is in use, if one is.
func (s store) claimed() string {
	var c claim
	if text, err := os.ReadFile(s.claimPath()); err != nil || json.Unmarshal(text, &c) != nil || c.Boot != s.Boot {
		return ""
	}
	return c.Journal
}

// load does not take a journal that has gone missing for one with nothing to undo.
func (s store) load() (*journal, error) {
	j, _, err := loadJournal(s.Journal, s.Boot)
	// The claim is made after the journal and removed before it, so look at the journal on both sides.
	if !exists(s.Journal) && s.claimed() == s.Journal && !exists(s.Journal) {
		return nil, fmt.Errorf("another jetlag has changed the clocks, and its journal %s is not here: "+
			"restore them where it is, as in its container; if it is lost, reboot, or delete %s", s.Journal, s.claimPath())
	}
	return j, err
}

// save writes the journal and its claim, or removes both once there is nothing to undo.
func (s store) save(j *journal) error {
	if len(j.Knobs) == 0 {
		for _, path := range []string{s.claimPath(), s.Journal} {
			if exists(path) {
				if err := os.Remove(path); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := os.MkdirAll(filepath.Dir(s.Journal), 0o755)
	if err == nil {
		err = j.save()
	}
	if err != nil {
		return fmt.Errorf("saving the journal: %w; use sudo, or give a state folder that can be written", err)
	}
	text, _ := json.Marshal(claim{s.Boot, s.Journal}) // strings always encode
	if old, _ := os.ReadFile(s.claimPath()); string(old) == string(text) {
		return nil // a guard may hold a lock on this very file
	}
	if err := files.Replace(s.claimPath(), text); err != nil {
		return fmt.Errorf("telling other jetlags of the journal: %w; use sudo, and in a container mount the board's /run writable", err)
	}
	return nil
}

// lockPatience outlasts a guard that is restoring after its command's death.
const lockPatience = 2 * time.Second

// lock waits a little for a lock on a file or folder. It ends with the last process that has the file open.
func lock(path string, patience time.Duration) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return file, nil
		} else if time.Now().After(deadline) {
			return nil, errors.Join(err, file.Close())
		}
	}
}

// unlock releases the lock even where another process has inherited the file.
func unlock(file *os.File) {
	if file != nil {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
		_ = file.Close()
	}
}

// ErrBusy means that another process is changing the board's clocks.
var ErrBusy = errors.New("another jetlag is using this board's clocks: wait for it to end, or stop it")

// lockBoard is held for a whole session. It is on /sys itself, which every jetlag sees, also from a container.
func lockBoard(root string) (*os.File, error) {
	file, err := lock(filepath.Join(cmp.Or(root, "/"), "sys"), lockPatience)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, ErrBusy
	}
	return file, err
}

// takeTurn keeps a session and the guards from working on the journal at once. It goes ahead after a while
// in any case, because a stopped process must not keep a hot board from being released.
func (s store) takeTurn() *os.File {
	turn, _ := lock(filepath.Dir(s.Journal), lockPatience)
	return turn
}

func (s store) update(change func(*journal) error) error {
	defer unlock(s.takeTurn())
	j, err := s.load()
	if err != nil {
		return err
	}
	return change(j)
}
