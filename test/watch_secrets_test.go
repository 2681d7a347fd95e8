package test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/record"
)

const secret = "hunter2"

// contents returns all the text in a run file, and its manifest.
func (u *user) contents(file string) (text string, manifest *record.Manifest) {
	u.t.Helper()
	err := record.ReadFile(u.path(file), func(b *record.Batch) {
		text += string(must(b.MarshalMsg(nil)))
		if b.Manifest != nil {
			manifest = b.Manifest
		}
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return text, manifest
}

func TestOnlyWhatWasRunIsRecordedUnlessArgumentsAreAskedFor(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.env = append(d.env, "INHERITED="+secret)
	d.write("start.sh", `"$@" rtsp://admin:$TOKEN@front & "$@" rtsp://admin:$TOKEN@rear; wait`)
	d.launcher = []string{"env", "TOKEN=" + secret, "sh", "start.sh"}
	d.watch("", repeat(50, frame)).exits(0, "program#2")
	text, manifest := d.contents("r")
	const want = "env ... sh start.sh ..."
	if strings.Contains(text, secret) || manifest.Input.Name != want ||
		manifest.Input.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(want))) {
		t.Errorf("%+v", manifest.Input)
	}

	p := d.watch("--record-args", repeat(50, frame)).exits(0)
	line := strings.Join(p.Args[slices.Index(p.Args, "--")+1:], " ")
	if _, manifest := d.contents("r"); manifest.Input.Name != line {
		t.Errorf("%+v", manifest.Input)
	}
}
