package spool

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/record"
	"jetlag/tegra"
)

// History is the runs of a spool, oldest first.
type History struct {
	Dir  string
	Runs []Run

	bootID string // this boot's id
}

// BootID returns the id of this boot, from the board's /proc under root, or else from this machine's.
// It is empty if neither has one.
func BootID(root string) string {
	for _, root := range []string{root, "/"} {
		if id, err := tegra.Dir(root).Read("/proc/sys/kernel/random/boot_id"); err == nil {
			return strings.TrimSpace(id)
		}
	}
	return ""
}

// LoadHistory reads the spool in a state folder. root is where the board's /proc is.
func LoadHistory(stateDir, root string) (h History, err error) {
	h = History{Dir: Dir(stateDir), bootID: BootID(root)}
	h.Runs, err = Runs(h.Dir)
	return h, err
}

// Boot is the runs of one boot, oldest first. There is at least one.
type Boot []Run

// Number counts, from 1, the boots in which an agent ran.
func (b Boot) Number() int { return b[0].Boot }

// IsPresent reports whether a run is of this boot.
func (h History) IsPresent(r Run) bool { return h.bootID != "" && r.BootID == h.bootID }

// Find takes a boot's number, or 0 for this boot, -1 for the last one on record before it, and so on.
func (h History) Find(n int) (Boot, error) {
	byNumber := map[int]Boot{}
	present := 0
	earlier := []int{}
	for _, r := range h.Runs {
		if h.IsPresent(r) {
			present = r.Boot
		} else if byNumber[r.Boot] == nil {
			earlier = append(earlier, r.Boot)
		}
		byNumber[r.Boot] = append(byNumber[r.Boot], r)
	}
	slices.Sort(earlier)
	number := n
	if n == 0 {
		number = present
	} else if n < 0 && n >= -len(earlier) {
		number = earlier[len(earlier)+n]
	}
	switch {
	case byNumber[number] != nil:
		return byNumber[number], nil
	case len(h.Runs) == 0:
		return nil, fmt.Errorf("nothing is recorded in %s: "+
			"start jetlag agent, or give the --state-dir that it uses", h.Dir)
	case n == 0:
		return nil, fmt.Errorf("nothing of this boot is recorded in %s: "+
			"give --boot -1 for the last one that was", h.Dir)
	case len(earlier) == 0:
		return nil, fmt.Errorf("only this boot is recorded in %s: give --boot 0", h.Dir)
	}
	return nil, fmt.Errorf("boot %d is not recorded in %s: give -1 down to -%d, or a number from %d to %d",
		n, h.Dir, len(earlier), earlier[0], max(earlier[len(earlier)-1], present))
}

// Read passes a run's batches from a sequence number on, each with its packed bytes.
// visit must not keep their frames.
func (h History) Read(run string, from uint64, visit func(*record.Batch, []byte)) error {
	var unpacker record.Unpacker
	return Read(h.Dir, run, from, func(p record.Packed) bool {
		if b, err := unpacker.Unpack(p.Data); err == nil { // a damaged batch shows as a gap in the numbers
			visit(b, p.Data)
		}
		return true
	})
}
