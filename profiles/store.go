package profiles

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"jetlag/internal/sys/files"
	"jetlag/internal/sys/lockfile"
	"jetlag/tegra"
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
	if s.Root, err = filepath.Abs(cmp.Or(c.Root, "/")); err != nil {
		return s, err
	}
	if s.Root, err = filepath.EvalSymlinks(s.Root); err != nil {
		return s, err
	}
	if s.Boot, err = c.bootID(); err != nil {
		return s, err
	}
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

func (c Controller) bootID() (string, error) {
	const path = "/proc/sys/kernel/random/boot_id"
	if id, err := c.files().Read(path); err == nil {
		return strings.TrimSpace(id), nil
	}
	// A container has the board's boot id in its own /proc.
	id, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("a journal needs to know which boot this is: %w; mount /proc", err)
	}
	return strings.TrimSpace(string(id)), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// readPlain reads a plain file, and says whether it belongs to a user other than root and this one.
func readPlain(path string) (text []byte, foreign bool, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, false, err
	}
	if !info.Mode().IsRegular() {
		return nil, false, fmt.Errorf("%s is no plain file", path)
	}
	text, err = io.ReadAll(file)
	return text, !lockfile.IsOurs(info), err
}

// board opens the board by its kernel's files, as a companion sees it.
func (s store) board() *tegra.Board { return tegra.Open(tegra.Dir(s.Root)) }

func (s store) claimPath() string { return runPath(s.Root, "jetlag.claim") }

// claimed returns the path of the journal that is in use, if one is. Another user's claim counts for nothing.
func (s store) claimed() string {
	text, foreign, err := readPlain(s.claimPath())
	if err != nil || foreign {
		return ""
	}
	var c claim
	if err := json.Unmarshal(text, &c); err != nil || c.Boot != s.Boot {
		return ""
	}
	return c.Journal
}

// load reads the journal. One that is claimed but missing is an error, and not one with nothing to undo.
func (s store) load() (*journal, error) {
	j, _, err := loadJournal(s.Journal, s.Boot)
	// The claim is made after the journal and removed before it, so look at the journal on both sides.
	if !exists(s.Journal) && s.claimed() == s.Journal && !exists(s.Journal) {
		return nil, fmt.Errorf("another jetlag has changed the clocks, and its journal %s is not here: "+
			"restore them where it is, as in its container; if it is lost, reboot, or delete %s",
			s.Journal, s.claimPath())
	}
	return j, err
}

// save writes the journal and its claim, or removes both once there is nothing to undo.
func (s store) save(j *journal) error {
	if len(j.Knobs) == 0 {
		return s.remove()
	}
	folder, err := files.OpenState(filepath.Dir(s.Journal))
	if err == nil {
		defer folder.Close()
		err = j.save()
	}
	if err != nil {
		return fmt.Errorf("saving the journal: %w; use sudo, or give a state folder that can be written", err)
	}
	if s.claimed() == s.Journal {
		return nil
	}
	text, _ := json.Marshal(claim{Boot: s.Boot, Journal: s.Journal}) // Strings always encode.
	if err := files.Replace(s.claimPath(), text); err != nil {
		return fmt.Errorf("telling other jetlags of the journal: %w; "+
			"use sudo, and in a container mount the board's /run writable", err)
	}
	return nil
}

// remove deletes the claim, and then the journal.
func (s store) remove() error {
	for _, path := range []string{s.claimPath(), s.Journal} {
		if !exists(path) {
			continue
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// update loads the journal and calls change with it, under the journal's lock. It is for change to save it.
func (s store) update(change func(*journal) error) error {
	defer lockfile.Release(s.lockJournal())
	j, err := s.load()
	if err != nil {
		return err
	}
	return change(j)
}
