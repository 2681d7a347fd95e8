package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shirou/gopsutil/v3/mem"
	"golang.org/x/sys/unix"

	"jetlag/profiles"
)

// Storage is the room on the disks and in memory.
type Storage struct {
	Disks           []Disk `json:"disks"` // the root's, and the state folder's if that is another
	MemoryBytes     uint64 `json:"memory_bytes,omitempty"`
	MemoryAvailable uint64 `json:"memory_available_bytes,omitempty"`
}

// Disk is the file system that holds a folder.
type Disk struct {
	Path     string `json:"path"`
	Bytes    uint64 `json:"bytes"`
	Free     uint64 `json:"free_bytes"`
	ReadOnly bool   `json:"read_only,omitempty"`

	device uint64
}

func readStorage(board profiles.Controller) *Storage {
	s := &Storage{Disks: []Disk{}}
	for _, path := range []string{"/", cmp.Or(board.StateDir, profiles.DefaultStateDir)} {
		var folder unix.Stat_t
		var disk unix.Statfs_t
		if unix.Stat(path, &folder) != nil || unix.Statfs(path, &disk) != nil || disk.Blocks == 0 {
			continue
		}
		d := Disk{
			Path:     path,
			Bytes:    disk.Blocks * uint64(disk.Bsize),
			Free:     disk.Bavail * uint64(disk.Bsize),
			ReadOnly: disk.Flags&unix.ST_RDONLY != 0,
			device:   folder.Dev,
		}
		if !slices.ContainsFunc(s.Disks, func(other Disk) bool { return other.device == d.device }) {
			s.Disks = append(s.Disks, d)
		}
	}
	if m, err := mem.VirtualMemory(); err == nil {
		s.MemoryBytes = m.Total
		s.MemoryAvailable = m.Available
	}
	return s
}

func (r *Report) ofStorage() (found []Finding) {
	s := r.Storage
	if s == nil {
		return nil
	}
	for _, d := range s.Disks {
		if d.ReadOnly {
			text := "The disk of " + d.Path + " is read-only."
			found = append(found, warning(51, text, "Unless it is meant to be, see dmesg for disk errors."))
		} else if d.Free < min(d.Bytes/10, 1e9) {
			text := fmt.Sprintf("The disk of %s has only %s free.", d.Path, size(d.Free))
			found = append(found, warning(50, text, "Delete old logs and recordings."))
		}
	}
	if s.MemoryAvailable < s.MemoryBytes/20 {
		text := fmt.Sprintf("Only %s of memory is available.", size(s.MemoryAvailable))
		found = append(found, warning(52, text, "Find what grows, with top. The GPU uses the same memory."))
	}
	return found
}

func size(bytes uint64) string {
	if bytes >= 1e9 {
		return fmt.Sprintf("%.1f GB", float64(bytes)/1e9)
	}
	return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
}
