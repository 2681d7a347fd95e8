package spill

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
)

func TestAllComesBackAndLittleIsHeld(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	for _, size := range []int{0, 100, 1 << 20} {
		var b Buffer
		var want []byte
		for i := range size / 100 {
			part := bytes.Repeat([]byte{byte(i)}, 100)
			_, _ = b.Write(part)
			want = append(want, part...)
		}
		contents, err := b.Contents()
		got, _ := io.ReadAll(contents)
		names, _ := os.ReadDir(folder)
		if err != nil || !bytes.Equal(got, want) || cap(b.held) > 1<<16 || len(names) > 0 {
			t.Errorf("%d of %d bytes, %d held, files %v, %v", len(got), len(want), cap(b.held), names, err)
		}
		b.Close()
	}
}

func TestALossIsAnError(t *testing.T) {
	t.Setenv("TMPDIR", "/dev/null/none")
	var b Buffer
	_, _ = b.Write(make([]byte, 1<<20))
	if _, err := b.Contents(); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}
