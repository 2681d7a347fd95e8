package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// version is in the segments' names, so that an older jetlag does not take a later format for damage and cut it off.
const version = 1

var segmentName = regexp.MustCompile(`^([0-9a-f]{16})\.spool(\d+)$`)

// A segment is one file of the log. It is named after its first position.
type segment struct {
	outline
	path   string
	size   int64
	sender Sender // who has the most in it
	runs   int
}

// describe takes over what the writer must know of the segment's index.
func (s *segment) describe(x *index) {
	s.outline = x.outline
	s.sender = x.sender
	s.runs = len(x.shares)
}

// weight is how much of the cap the segment takes.
func (s *segment) weight() int64 { return max(s.size, int64(s.runs)*runWeight) }

func segmentPath(dir string, from uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%016x.spool%d", from, version))
}

// An openSegment reads the same for as long as it is open, whatever compaction does meanwhile.
type openSegment struct {
	*index
	file   *os.File
	from   uint64
	size   int64
	sealed bool
	// covered means that compaction has merged it into the segment before, but had not yet removed it.
	covered bool
}

// A snapshot is the segments of a spool, oldest first.
type snapshot []*openSegment

func (all snapshot) close() {
	for _, o := range all {
		_ = o.file.Close() // it was only read
	}
}

// openAll opens the segments, oldest first.
func openAll(dir string) (all snapshot, err error) {
	// A segment that vanishes was merged into an earlier one, whose old file may be open already. So start again.
	for range 100 {
		all, err = openListed(dir)
		if !errors.Is(err, errVanished) {
			break
		}
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w: the spool is for root and the agent's socket_group: use sudo", err)
	}
	var through uint64
	for _, o := range all {
		if err = o.load(); err != nil {
			all.close()
			return nil, err
		}
		o.covered = o.from <= through
		through = max(through, o.Through)
	}
	return all, err
}

var errVanished = errors.New("the spool keeps changing: try again")

func openListed(dir string) (all snapshot, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		parts := segmentName.FindStringSubmatch(entry.Name())
		if parts == nil || !entry.Type().IsRegular() {
			continue
		}
		if format := parts[2]; format != strconv.Itoa(version) {
			all.close()
			return nil, fmt.Errorf("the spool in %s has format %s, and this jetlag reads format %d: upgrade jetlag",
				dir, format, version)
		}
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			err = errVanished
		}
		if err != nil {
			all.close()
			return nil, err
		}
		from, _ := strconv.ParseUint(parts[1], 16, 64) // the name's pattern has checked it
		all = append(all, &openSegment{file: file, from: from})
	}
	return all, nil
}

// load reads the index. Of a segment without one, size is then where its last whole envelope ends.
func (o *openSegment) load() error {
	info, err := o.file.Stat()
	if err != nil {
		return err
	}
	o.size = info.Size()
	o.index = storedIndex(o.file, o.size)
	if o.index != nil {
		o.sealed = true
		return nil
	}
	o.index, o.size, err = scanIndex(o.file)
	return err
}

// read opens the segment for the duration of use.
func (s *segment) read(use func(*openSegment) error) (err error) {
	o := new(openSegment)
	if o.file, err = os.Open(s.path); err != nil {
		return err
	}
	defer o.file.Close()
	if err := o.load(); err != nil {
		return err
	}
	return use(o)
}

func (s *segment) scan(visit func(*envelope)) error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := newScanner(file)
	for e := range in.all {
		visit(e)
	}
	return in.err
}
