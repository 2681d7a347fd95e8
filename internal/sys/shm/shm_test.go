package shm

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func create(t *testing.T, size int) Segment {
	t.Helper()
	segment, err := Create(size)
	if err != nil {
		t.Fatal(err)
	}
	return segment
}

func detach(t *testing.T, segment Segment) {
	t.Helper()
	if err := segment.Detach(); err != nil {
		t.Fatal(err)
	}
}

func TestViewsShareMemoryUntilTheLastHasGone(t *testing.T) {
	const size = 4097 // PageIn must not read past an end that is within a word.
	first := create(t, size)
	second, err := Attach(first.ID)
	if err != nil {
		t.Fatal(err)
	}
	first.Memory[size-1] = 7
	detach(t, first)

	second.PageIn()
	if len(second.Memory) != size || second.Memory[size-1] != 7 {
		t.Errorf("the second view has %d bytes, or lacks what the first wrote", len(second.Memory))
	}
	detach(t, second)
	if _, err := Attach(first.ID); err == nil {
		t.Error("the segment outlived its last view")
	}
}

func TestOnlyItsMakerMayUseASegment(t *testing.T) {
	segment := create(t, 8)
	defer detach(t, segment)
	var status unix.SysvShmDesc
	if _, err := unix.SysvShmCtl(segment.ID, unix.IPC_STAT, &status); err != nil {
		t.Fatal(err)
	}
	if int(status.Perm.Uid) != os.Geteuid() || status.Perm.Mode&0o777 != 0o600 {
		t.Errorf("the owner is %v and the mode %o", status.Perm.Uid, status.Perm.Mode&0o777)
	}
}

func TestARefusalNamesTheLimits(t *testing.T) {
	segment, err := Create(0)
	if err == nil || !strings.Contains(err.Error(), "ipcs -l") {
		t.Errorf("got %v", err)
	}
	detach(t, segment) // A caller may detach what a failure returned.
}
