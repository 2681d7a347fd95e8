package test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/testenv"
)

func TestTheManualsGoProgramsWorkOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	page := testenv.Root() + "/docs/reference/go.md"
	u := newUser(t)
	u.env = append(u.env, "GOPROXY=off", "GOWORK=", "GOFLAGS=-buildvcs=false")
	u.runs("mkdir", "-p", "mine/knobs", "mine/frames")
	u.runs("ln", "-s", testenv.Root(), "jetlag")
	u.runs("cp", golden(), "mine/run.jetlag")
	if err := fakeboard.WritePlain("orin-nano-jp7", u.path("board")); err != nil {
		t.Fatal(err)
	}
	programs := blocksOf(page, "go")
	u.write("mine/knobs/main.go", programs[0])
	u.write("mine/frames/main.go", programs[1])

	script := strings.Replace(strings.Join(blocksOf(page, "sh"), ""), "./knobs /", "./knobs ../board", 1)
	u.runs("sh", "-ec", "cd mine\n"+script).exits(0, "Orin Nano", "gpu 306MHz to 1020MHz")

	got := table(bytes.NewBuffer(must(os.ReadFile(u.path("mine/frames.csv")))))
	want := table(&u.start("report --format csv", golden()).exits(0).stdout)
	warmup := u.report(golden()).Warmup.Frames
	for _, name := range []string{"frame", "end_to_end_us", "miss"} {
		if len(got[name]) == 0 || !slices.Equal(numbers(got[name]), numbers(want[name][warmup:])) {
			t.Errorf("the Go program and the CSV differ in %s", name)
		}
	}
}
