package files_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"jetlag/internal/sys/files"
)

func TestDatedNamesNeverMeet(t *testing.T) {
	t.Chdir(t.TempDir())
	dated := regexp.MustCompile(`^run-\d{8}-\d{6}(-[2-5])?\.jetlag$`)
	for range 5 {
		file, err := files.CreateDated("run.jetlag")
		if err != nil || !dated.MatchString(file.Name()) || file.Close() != nil {
			t.Fatal(file, err)
		}
	}
	if made, _ := os.ReadDir("."); len(made) != 5 {
		t.Errorf("made %v", made)
	}
}

func TestReplaceFollowsNoLinkAndLeavesNoDraft(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(
		os.WriteFile("other", []byte("old"), 0o600), os.Symlink("other", "link"), os.Mkdir("folder", 0o700))
	if err != nil {
		t.Fatal(err)
	}
	if err := files.Replace("link", []byte("new")); err != nil {
		t.Fatal(err)
	}
	if files.Replace("folder", []byte("new")) == nil {
		t.Error("a folder was replaced")
	}
	other, _ := os.ReadFile("other")
	replaced, _ := os.ReadFile("link")
	info, _ := os.Lstat("link")
	drafts, _ := filepath.Glob(".*")
	if string(other) != "old" || string(replaced) != "new" || info.Mode() != 0o644 || len(drafts) > 0 {
		t.Errorf("%q, %q of mode %v, and the drafts %v", other, replaced, info.Mode(), drafts)
	}
}

func TestRewriteKeepsTheOldFileAfterAnErrorAndTheNewOneOpenAfterNone(t *testing.T) {
	t.Chdir(t.TempDir())
	folder, err := files.OpenFolder(".")
	check(t, err, os.WriteFile("file", []byte("old"), 0o600))
	defer folder.Close()
	for _, c := range []struct {
		failure error
		want    string
	}{
		{io.ErrUnexpectedEOF, "old"},
		{nil, "new, and more"},
	} {
		file, err := folder.Rewrite("file", func(w io.Writer) error {
			_, _ = io.WriteString(w, "new")
			return c.failure
		})
		if err == nil {
			_, _ = file.WriteString(", and more")
			_ = file.Close()
		}
		names, _ := filepath.Glob("*")
		if !errors.Is(err, c.failure) || content("file") != c.want || len(names) != 1 {
			t.Errorf("after %v: %v, %q, and the files %v", c.failure, err, content("file"), names)
		}
	}
}
