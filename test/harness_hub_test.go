package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"jetlag/internal/link/natslink"
)

var portsTaken atomic.Int32

var firstPort = 20_000 + 500*rand.IntN(20)

// freePorts returns the first of six free ports. They lie below those that the kernel hands out, so that a restarted
// server finds its own still free.
func freePorts() int {
	for {
		first := firstPort + int(portsTaken.Add(6))
		free := true
		for port := first; port < first+6 && free; port++ {
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
			free = err == nil && listener.Close() == nil
		}
		if free {
			return first
		}
	}
}

// A hub is jetlag-hub, with its data in the user's folder hub.
type hub struct {
	*user
	process   *process
	url, page string
	password  string
	client    *http.Client
}

func (u *user) hubCommand(args ...string) *process {
	return u.command(hubBinary(), append([]string{"--data", "hub"}, args...)...)
}

func (u *user) newHub(flags ...string) *hub {
	return u.startHub(append([]string{"--listen", fmt.Sprint("127.0.0.1:", freePorts())}, flags...)...)
}

var addressLines = regexp.MustCompile(`^page +(\S+)\n.*\nboards +(\S+)\n`)

func (u *user) startHub(flags ...string) *hub {
	u.t.Helper()
	command := u.hubCommand(append([]string{"--http", "127.0.0.1:0"}, flags...)...)
	h := &hub{user: u, process: command, client: new(http.Client)}
	out := must(os.CreateTemp(u.dir, "greeting"))
	defer out.Close()
	h.process.Stdout = out
	h.process.start()
	u.t.Cleanup(func() {
		h.process.kill()
		if u.t.Failed() || bytes.Contains(h.process.stderr.Bytes(), []byte("DATA RACE")) {
			u.t.Errorf("the hub said:\n%s", &h.process.stderr)
		}
	})
	eventually(u.t, "the hub", func() bool {
		parts := addressLines.FindStringSubmatch(string(must(os.ReadFile(out.Name()))))
		if parts != nil {
			h.page = parts[1]
			h.url = parts[2]
		}
		return parts != nil
	})
	return h
}

// restart kills the hub, and starts it as before.
func (h *hub) restart() *hub {
	h.process.kill()
	return h.startHub(h.process.Args[5:]...)
}

// get asks the hub for a path. The status is 0 if the response was broken off.
func (h *hub) get(path string) (status int, body []byte) {
	request := must(http.NewRequestWithContext(h.t.Context(), http.MethodGet, h.page+path, nil))
	request.SetBasicAuth("", h.password)
	response, err := h.client.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, nil
	}
	return response.StatusCode, body
}

type listedBoard struct {
	ID, Name, Twin string
	Frames         int64 `json:"frames_total"`
	Misses         int64 `json:"misses_total"`
	Ended          bool
	Labels         map[string]string
	Latest         struct {
		ID     string
		Frames int64
		Ended  bool
	}
}

type listing struct {
	Boards []listedBoard
	Health struct {
		Connected bool
		Trouble   string
		Pending   int
		SetAside  int `json:"set_aside"`
	}
}

func (h *hub) await(what string, holds func(listing) bool) (l listing) {
	h.t.Helper()
	defer func() {
		if h.t.Failed() {
			h.t.Logf("%.2000s", fmt.Sprintf("%+v", l))
		}
	}()
	eventually(h.t, what, func() bool {
		_, body := h.get("/api/boards")
		l = listing{}
		return json.Unmarshal(body, &l) == nil && holds(l)
	})
	return l
}

func (h *hub) awaitBoard(name string, holds func(listedBoard) bool) (found listedBoard) {
	h.t.Helper()
	h.await("the board "+name, func(l listing) bool {
		for _, found = range l.Boards {
			if found.Name == name {
				return holds(found)
			}
		}
		return false
	})
	return found
}

// awaitIdle needs every agent to have ended, since one that runs always has a batch under way.
func (h *hub) awaitIdle() listing {
	h.t.Helper()
	return h.await("all to be counted", func(l listing) bool { return l.Health.Connected && l.Health.Pending == 0 })
}

// awaitHistory waits until all of the hub's history has so many frames and misses.
func (h *hub) awaitHistory(frames, misses int64) {
	h.t.Helper()
	var body []byte
	defer func() {
		if h.t.Failed() {
			h.t.Logf("%.2000s", body)
		}
	}()
	eventually(h.t, fmt.Sprintf("%d frames and %d misses in the history", frames, misses), func() bool {
		var history struct {
			Groups []struct{ Frames, Misses int64 }
		}
		_, body = h.get("/api/history")
		return json.Unmarshal(body, &history) == nil && len(history.Groups) == 1 &&
			history.Groups[0].Frames == frames && history.Groups[0].Misses == misses
	})
}

// gives waits until a board's run can be downloaded, and equals a file.
func (h *hub) gives(board listedBoard, run, file string) {
	h.t.Helper()
	want := must(os.ReadFile(h.path(file)))
	eventually(h.t, "the download to equal "+file, func() bool {
		_, got := h.get("/api/boards/" + board.ID + "/runs/" + run + "/file")
		return bytes.Equal(got, want)
	})
}

func ended(b listedBoard) bool { return b.Latest.Ended }

// connect opens a plain NATS connection, for requests that jetlag itself never makes.
func connect(t *testing.T, url string, options ...nats.Option) *nats.Conn {
	conn := must(must(natslink.Parse(url)).Connect(t.Context(), options...))
	t.Cleanup(conn.Close)
	return conn
}

// enrol gives a member credentials, and returns the secrets from the new file.
func (u *user) enrol(args ...string) (secrets []string) {
	u.t.Helper()
	said := u.hubCommand(append([]string{"enrol"}, args...)...).start().exits(0, "Enrolled").stdout.String()
	path := u.path(args[len(args)-1] + ".creds")
	secret := regexp.MustCompile(`(?:seed|password) = '(\w+)'`)
	for _, match := range secret.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
		secrets = append(secrets, match[1])
		if strings.Contains(said, match[1]) || must(os.Stat(path)).Mode() != 0o600 {
			u.t.Error("a secret was printed, or its file is open to others")
		}
	}
	return secrets
}
