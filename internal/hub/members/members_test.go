package members_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"jetlag/internal/hub/access"
	"jetlag/internal/hub/members"
)

func TestEachRoleIsToldItsNextStepAndListed(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		members.Enrolment
		file, says string
	}{
		{members.Enrolment{Name: "it's", Role: access.Board}, "it=27s.creds", `--board 'it'\''s' --to`},
		{members.Enrolment{Name: "ana", Role: access.Operator, File: "a"}, "a", "/BOARD?creds=a' status"},
		{members.Enrolment{Name: "dock", Role: access.Gateway, Boards: []string{"a", " b"}}, "dock.creds", "receive"},
		{members.Enrolment{Name: "h", Role: access.Hub}, "h.creds", "# hub h\n{nkey: U"},
		{members.Enrolment{Name: "bot", Role: access.Board, ForCluster: true}, "bot.creds", "# board bot\n{nkey: U"},
	} {
		var out strings.Builder
		if err := members.Enrol(&out, ".", c.Enrolment); err != nil || !strings.Contains(out.String(), c.says) {
			t.Errorf("%s: %v\n%s", c.Name, err, &out)
		}
		if info, err := os.Stat(c.file); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s is absent, or open to others: %v", c.file, err)
		}
	}
	if err := members.Revoke(io.Discard, ".", "bot"); err != nil {
		t.Fatal(err)
	}
	const want = `"it's"  board
"ana"   operator
"dock"  gateway for ["a" "b"]
"h"     hub
"bot"   board, revoked
`
	var list strings.Builder
	if err := members.List(&list, ".", func(text string) { t.Error(text) }); err != nil || list.String() != want {
		t.Errorf("%v\n%s", err, &list)
	}
}

func TestAFailedEnrolmentChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("taken.creds", []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := members.Enrol(io.Discard, ".", members.Enrolment{Name: "taken", Role: access.Board})
	if kept, _ := os.ReadFile("taken.creds"); err == nil || string(kept) != "mine" {
		t.Errorf("%v, and the file has %q", err, kept)
	}

	// A folder in the place of one of its files keeps the roster from being stored.
	if err := os.Mkdir(access.UsersFile, 0o700); err != nil {
		t.Fatal(err)
	}
	err = members.Enrol(io.Discard, ".", members.Enrolment{Name: "bot", Role: access.Board})
	if _, statErr := os.Stat("bot.creds"); err == nil || statErr == nil {
		t.Errorf("%v, and the credentials may be left", err)
	}

	var said string
	if err := members.List(io.Discard, ".", func(text string) { said = text }); err != nil {
		t.Fatal(err)
	}
	if said != "nobody is enrolled in ." {
		t.Errorf("%q", said)
	}
}
