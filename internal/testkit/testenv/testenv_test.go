package testenv

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// outcome notes how a test would first have ended, and lets it go on.
type outcome struct {
	testing.TB
	ended string
}

func (o *outcome) Fatalf(string, ...any) { o.ended = cmp.Or(o.ended, "failed") }

func (o *outcome) Skipf(string, ...any) { o.ended = cmp.Or(o.ended, "skipped") }

func TestWhatIsMissingSkipsATestExceptInCI(t *testing.T) {
	t.Setenv("JETLAG_SHARED", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		for what, find := range map[string]func(testing.TB, string) string{"data": Shared, "tool": Tool} {
			o := &outcome{TB: t}
			find(o, "absent")
			if o.ended != want {
				t.Errorf("with CI=%q, a test that lacks its %s ended as %q, want %q", ci, what, o.ended, want)
			}
		}
	}
}

func TestRootIsTheFolderOfGoModOrElseTheWorkingFolder(t *testing.T) {
	top := t.TempDir()
	below := filepath.Join(top, "a", "b")
	if err := os.MkdirAll(below, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(below)
	if got := Root(); got != below {
		t.Errorf("outside a checkout, the root is %s, want %s", got, below)
	}
	if err := os.WriteFile(filepath.Join(top, "go.mod"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := Root(); got != top {
		t.Errorf("the root is %s, want %s", got, top)
	}
}
