package service

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jetlag/internal/hub/access"
	"jetlag/internal/link/natslink"
)

func rosterOf(roles ...access.Role) *access.Roster {
	r := new(access.Roster)
	for _, role := range roles {
		r.Members = append(r.Members, access.Member{Role: role})
	}
	return r
}

// Nothing listens in this test: the addresses are only judged.
func TestAnAddressBeyondLoopbackNeedsCredentials(t *testing.T) {
	const local, all = "127.0.0.1:0", ":0"
	cluster := new(natslink.Link)
	for _, c := range []struct {
		options Options
		roster  *access.Roster
		want    string // the beginning of the error, or else of the warning
	}{
		{Options{Listen: local, HTTP: local}, rosterOf(), ""},
		{Options{Listen: all, HTTP: local}, rosterOf(), "--listen :0 is beyond loopback"},
		{Options{Listen: all, HTTP: local}, rosterOf(access.Board), "warning: without --tls-cert"},
		{Options{Listen: local, HTTP: all}, rosterOf(access.Board), "--http :0 is beyond loopback"},
		{Options{Listen: local, HTTP: all}, rosterOf(access.Operator), "warning: without --tls-cert"},
		{Options{Listen: all, HTTP: local, Cluster: cluster}, rosterOf(), ""},
		{Options{Listen: "", HTTP: local}, rosterOf(access.Board), "give --listen an address"},
		{Options{Listen: local, HTTP: "8080"}, rosterOf(), "give --http an address"},
		{Options{Listen: local, HTTP: local, Key: "hub.key"}, rosterOf(), "open : no such file"},
	} {
		got := ""
		c.options.Say = func(text string) { got = text }
		if _, err := c.options.endpoints(c.roster); err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v with %v: %q, want %q", c.options, c.roster.Members, got, c.want)
		}
	}
}

func TestTheHubSaysHowToReachIt(t *testing.T) {
	host, _ := os.Hostname()
	at := endpoints{
		http: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 80},
		nats: &net.TCPAddr{IP: net.IPv4zero, Port: 42},
	}
	for want, roster := range map[string]*access.Roster{
		fmt.Sprintf("jetlag run --to nats://%s:42\n", host):                rosterOf(),
		fmt.Sprintf("jetlag agent --board NAME --to nats://%s:42\n", host): rosterOf(access.Board),
	} {
		var out strings.Builder
		o := Options{Out: &out, Dir: "/my hub"}
		o.announce(at, roster)
		said := out.String()
		if !strings.HasPrefix(said, "page     http://127.0.0.1:80\n") || !strings.Contains(said, want) {
			t.Errorf("want %q in:\n%s", want, said)
		}
		if !strings.Contains(said, "\n  jetlag-hub enrol NAME --data '/my hub'\n") {
			t.Errorf("enrol would not find this hub:\n%s", said)
		}
	}
}

func TestTheDataFolder(t *testing.T) {
	root := t.TempDir()
	for _, c := range []struct{ given, state, home, want string }{
		{given: root + "/given", state: root, home: root, want: "given"},
		{state: root + "/state", want: "state/jetlag-hub"},
		{home: root, want: ".local/state/jetlag-hub"},
	} {
		t.Setenv("XDG_STATE_HOME", c.state)
		t.Setenv("HOME", c.home)
		dir, err := DataDir(c.given)
		if err != nil || dir != filepath.Join(root, c.want) {
			t.Fatalf("%+v: %s, %v", c, dir, err)
		}
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is absent, or open to others: %v", dir, err)
		}
	}
	t.Setenv("HOME", "")
	if _, err := DataDir(""); err == nil {
		t.Error("it made do without a home")
	}
}

func TestTheFirstStepsNameTheCertificateOrTheCluster(t *testing.T) {
	cluster, err := natslink.Parse("tls://n1:5,n2:6?creds=hub.creds")
	if err != nil {
		t.Fatal(err)
	}
	at := endpoints{nats: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 42}, tls: new(tls.Config)}
	for want, o := range map[string]Options{
		"jetlag run --for 10s --to 'tls://127.0.0.1:42?ca=/a%20%26%20b/hub.pem'; " +
			"jetlag-hub enrol BOARD --data '/my hub'": {Dir: "/my hub", Certificate: "/a & b/hub.pem"},
		"jetlag-hub enrol BOARD --data /hub --cluster; " +
			"jetlag run --for 10s --board BOARD --to 'tls://n1:5,n2:6?creds=BOARD.creds'": {
			Dir: "/hub", Cluster: cluster,
		},
	} {
		steps := o.firstSteps(at, rosterOf())
		if got := steps[0].Command + "; " + steps[1].Command; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
