package files_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"jetlag/internal/sys/files"
)

func TestDatedNamesNeverMeet(t *testing.T) {
	t.Chdir(t.TempDir())
	for range 5 {
		file, err := files.CreateDated("run", ".jetlag")
		if err != nil || !regexp.MustCompile(`^run-\d{8}-\d{6}(-[2-5])?\.jetlag$`).MatchString(file.Name()) || file.Close() != nil {
			t.Fatal(file, err)
		}
	}
	if made, _ := os.ReadDir("."); len(made) != 5 {
		t.Errorf("made %v", made)
	}
}

func TestReplaceFollowsNoLinkAndLeavesNoDraft(t *testing.T) {
	t.Chdir(t.TempDir())
	if os.WriteFile("other", []byte("old"), 0o600) != nil || os.Symlink("other", "link") != nil || os.Mkdir("folder", 0o700) != nil {
		t.Fatal("cannot set up")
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
	if drafts, _ := filepath.Glob(".*"); string(other) != "old" || string(replaced) != "new" || info.Mode() != 0o644 || len(drafts) > 0 {
		t.Errorf("%q, %q of mode %v, and the drafts %v", other, replaced, info.Mode(), drafts)
	}
}
