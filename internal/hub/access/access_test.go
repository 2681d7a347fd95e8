package access_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"jetlag/internal/hub/access"
	"jetlag/internal/link/natslink"
)

func enrol(t *testing.T, dir, name string, role access.Role) (c natslink.Credentials) {
	t.Helper()
	err := access.Change(dir, func(r *access.Roster) (err error) {
		c, err = r.Enrol(access.Member{Name: name, Role: role})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func revoke(t *testing.T, dir, name string) {
	t.Helper()
	if err := access.Change(dir, func(r *access.Roster) error { return r.Revoke(name) }); err != nil {
		t.Fatal(err)
	}
}

func TestALockOnTheDataFolderHoldsUpNoChange(t *testing.T) {
	dir := t.TempDir()
	folder, err := os.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	enrol(t, dir, "bot", access.Board)
	revoke(t, dir, "bot")
}

func newGuard(t *testing.T, dir string) *access.Guard {
	t.Helper()
	g, err := access.NewGuard(dir)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// status calls the guard's handler directly, with no server.
func status(g *access.Guard, host, authorization string) int {
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.Host = host
	request.Header.Set("Authorization", authorization)
	response := httptest.NewRecorder()
	deny := func(w http.ResponseWriter, _ *http.Request, status int, _ string) { w.WriteHeader(status) }
	g.HTTP(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), deny).ServeHTTP(response, request)
	return response.Code
}

func TestAPageWithNoOperatorAnswersOnlyToLoopback(t *testing.T) {
	g := newGuard(t, t.TempDir())
	for host, want := range map[string]int{"LocalHost:80": 200, "127.0.0.1": 200, "[::1]:80": 200, "hub.example": 403} {
		if got := status(g, host, ""); got != want {
			t.Errorf("%s: %d", host, got)
		}
	}
}

func TestRevokingTheLastMemberOpensNothing(t *testing.T) {
	dir := t.TempDir()
	bearer := "Bearer " + enrol(t, dir, "ana", access.Operator).HTTPPassword
	g := newGuard(t, dir)
	for authorization, want := range map[string]int{bearer: 200, bearer + "x": 401, "": 401} {
		if got := status(g, "hub.example", authorization); got != want {
			t.Errorf("%q: %d", authorization, got)
		}
	}
	revoke(t, dir, "ana")
	g = newGuard(t, dir)
	if status(g, "localhost", bearer) != 401 || status(g, "localhost", "") != 401 || !g.Roster().GuardsNATS() {
		t.Error("the hub is open")
	}
	users, err := os.ReadFile(filepath.Join(dir, access.UsersFile))
	if err != nil || strings.Contains(string(users), "operator ana") || !strings.Contains(string(users), "nkey: U") {
		t.Errorf("a cluster would let ana in, or everybody: %v\n%s", err, users)
	}
}

func TestWatchTakesAChangeButNeverLosesAGuard(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		g := newGuard(t, dir)
		applied := make(chan *access.Roster, 2)
		said := make(chan string, 2)
		apply := func(r *access.Roster) error {
			applied <- r
			return nil
		}
		go g.Watch(t.Context(), apply, func(text string) { said <- text })
		enrol(t, dir, "bot", access.Board)
		if text := <-said; !strings.Contains(text, "in force") || (<-applied).Members[0].Name != "bot" {
			t.Error(text)
		}
		if err := os.Remove(filepath.Join(dir, access.RosterFile)); err != nil {
			t.Fatal(err)
		}
		if text := <-said; !strings.Contains(text, "is gone") || len(applied) > 0 || !g.Roster().GuardsNATS() {
			t.Error(text)
		}
	})
}

func TestAChangeThatNATSRefusesLeavesThePageAsItWas(t *testing.T) {
	dir := t.TempDir()
	ana := "Bearer " + enrol(t, dir, "ana", access.Operator).HTTPPassword
	synctest.Test(t, func(t *testing.T) {
		g := newGuard(t, dir)
		said := make(chan string, 1)
		refuse := func(*access.Roster) error { return errors.New("no reload") }
		go g.Watch(t.Context(), refuse, func(text string) { said <- text })
		ben := "Bearer " + enrol(t, dir, "ben", access.Operator).HTTPPassword
		if text := <-said; text != "the members stay as they were: no reload" {
			t.Error(text)
		}
		if status(g, "hub.example", ana) != 200 || status(g, "hub.example", ben) != 401 {
			t.Error("the page has other members than before")
		}
	})
}

func TestABoardHasOnlyItsOwnSubjects(t *testing.T) {
	publish, subscribe := access.Member{Name: "a.*", Role: access.Board}.Subjects()
	if !slices.Equal(publish, []string{"jetlag.batch.a=2E=2A.*.*.*", "jetlag.answer.a=2E=2A.*"}) {
		t.Errorf("it publishes to %q", publish)
	}
	if !slices.Equal(subscribe, []string{"jetlag.ack.a=2E=2A.>", "jetlag.ask.a=2E=2A"}) {
		t.Errorf("it subscribes to %q", subscribe)
	}
}

func TestBadMembersAndRostersAreRefused(t *testing.T) {
	var r access.Roster
	if _, err := r.Enrol(access.Member{Name: "bot", Role: access.Board}); err != nil {
		t.Fatal(err)
	}
	for says, m := range map[string]access.Member{
		"enrolled already": {Name: "bot", Role: access.Operator},
		"name the boards":  {Name: "dock", Role: access.Gateway},
		"cannot be called": {Role: access.Board},
	} {
		if _, err := r.Enrol(m); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: %v", m, err)
		}
	}
	for text, says := range map[string]string{
		`{"jetlag": 2}`: "upgrade jetlag-hub",
		`{"jetlag": 1}`: "no members",
		`{"jetlag": 1, "members": [{"name": "a", "role": "root"}]}`: "no valid role",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, access.RosterFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := access.Read(dir); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
