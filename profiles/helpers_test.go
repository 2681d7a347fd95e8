package profiles_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/profiles"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bench is a fake board, with folders for its lock, claim and journal.
type bench struct {
	*fakeboard.Board
	profiles.Controller
	t     *testing.T
	began map[string]string
}

func newBench(t *testing.T, name string) *bench {
	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "sys"), 0o700); err != nil {
		t.Fatal(err)
	}
	board := fakeboard.New(t, name)
	controller := profiles.Controller{Root: root, StateDir: filepath.Join(root, "state"), Files: board}
	return &bench{Board: board, Controller: controller, t: t, began: board.State()}
}

func builtin(name string) profiles.Profile { return must(profiles.Find("/nonexistent", name)) }

func parse(text string) profiles.Profile { return must(profiles.Read(strings.NewReader(text))) }

// keep does what jetlag clocks apply does.
func (b *bench) keep(p profiles.Profile) (plan profiles.Plan, err error) {
	session, err := b.Begin()
	if err != nil {
		return plan, err
	}
	defer session.Close()
	if plan, err = session.Apply(p); err != nil {
		return plan, err
	}
	return plan, session.Keep()
}

func (b *bench) isAsItBegan(context ...any) {
	b.t.Helper()
	if diff := cmp.Diff(b.began, b.State()); diff != "" {
		b.t.Fatalf("%v: the board was left changed:\n%s", context, diff)
	}
	left := must(filepath.Glob(b.Root + "/*/*.json"))
	if len(left) > 0 || len(must(filepath.Glob(b.Root+"/*.claim"))) > 0 {
		b.t.Fatalf("%v: a journal or claim was left: %v", context, left)
	}
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	text := ""
	switch got := got.(type) {
	case error:
		text = got.Error()
	case []string:
		text = strings.Join(got, "\n")
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not say %q", text, part)
		}
	}
}
