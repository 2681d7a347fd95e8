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

// version is in the segments' names, so that no jetlag takes a later format for damage, and mends it.
const version = 1

var segmentName = regexp.MustCompile(`^([0-9a-f]{16})\.spool(\d+)$`)

// A segment is one file of the log. It is named after its first position.
type segment struct {
	outline
	path string
	size int64
}

func segmentPath(dir string, from uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%016x.spool%d", from, version))
}

// An opened segment stays as it is, whatever compaction does meanwhile.
type opened struct {
	*index
	file   *os.File
	from   uint64
	size   int64
	sealed bool
	// covered means that the one before has taken this in, and that a crash or a race has left it.
	covered bool
}

type snapshot []*opened

func (s snapshot) close() {
	for _, o := range s {
		_ = o.file.Close() // it was only read
	}
}

// openAll opens the segments, oldest first.
func openAll(dir string) (all snapshot, err error) {
	// A segment that vanishes has been merged into one that may be open already, as it was before.
	for range 100 {
		if all, err = openListed(dir); !errors.Is(err, errVanished) {
			break
		}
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
	for _, entry := range entries {
		parts := segmentName.FindStringSubmatch(entry.Name())
		if err != nil || parts == nil || !entry.Type().IsRegular() {
			continue
		}
		o := new(opened)
		o.from, _ = strconv.ParseUint(parts[1], 16, 64) // it is hex
		if parts[2] != strconv.Itoa(version) {
			err = fmt.Errorf("the spool in %s has format %s, and this jetlag reads format %d: upgrade jetlag", dir, parts[2], version)
		} else if o.file, err = os.Open(filepath.Join(dir, entry.Name())); errors.Is(err, fs.ErrNotExist) {
			err = errVanished
		} else if err == nil {
			all = append(all, o)
		}
	}
	if err != nil {
		all.close()
		return nil, err
	}
	return all, nil
}

// load reads the index. Of a segment without one, size is then where its last whole envelope ends.
func (o *opened) load() error {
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

// read lends out one segment's file and index.
func (s *segment) read(use func(*opened) error) (err error) {
	o := new(opened)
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
