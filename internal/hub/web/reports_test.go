package web

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/testkit/testenv"
)

const someRun = "0123456789abcdef"

func golden(name string) []byte {
	return must(os.ReadFile(filepath.Join(testenv.Root(), "test/testdata", name)))
}

func TestEachKindOfRunHasTheCommandsReport(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	for name, says := range map[string]string{
		"format1":       "missed in 84 of 3,000 frames",
		"format1-probe": "What does idling cost?",
		"format1-sweep": "is gpu=510MHz",
		"format1-watch": "jetlag</b> watch",
	} {
		h.PutRun(name, fleet.Run{ID: someRun}, golden(name+".jetlag"))
		h.get("/api/boards/"+name+"/runs/"+someRun+"/report", http.StatusOK, says)
	}
	summary, _ := h.get("/api/boards/format1/runs/"+someRun, http.StatusOK)
	if summary != string(golden("format1.json")) {
		t.Errorf("the summary is not that of report --json:\n%s", summary)
	}
	h.get("/api/boards/format1/runs/"+someRun+"?pipeline=x",
		http.StatusUnprocessableEntity, "only a file of jetlag watch")
	h.get("/api/compare?old=format1/"+someRun+"&new=format1-probe/"+someRun,
		http.StatusUnprocessableEntity, "is a probe")
}

func TestRunsOfSeveralBoardsAreCompared(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	place := func(board string, workUS int) string {
		run, _ := h.record(board, fleettest.Recipe{Frames: 2000, WorkUS: workUS})
		return board + "/" + run
	}
	quick := place("a", 100)
	slow := place("b", 200)
	h.get("/api/compare?old="+quick+"&new="+slow, http.StatusOK, `"change": "slower"`, `"resampled": "blocks"`)
	h.get("/api/compare?old="+slow+"&new="+quick+"&format=html", http.StatusOK, `"badge">faster`)
	h.get("/api/compare?old="+quick+"&old="+place("a", 101)+"&new="+slow+"&new="+place("c", 201),
		http.StatusOK, `"resampled": "runs"`)
	h.get("/api/compare?old="+quick+"&new="+quick, http.StatusUnprocessableEntity, "are the same run")
}

var safeName = regexp.MustCompile(`^attachment; filename="\w[\w-]*\.jetlag"$`)

// reaches follows a board from the list, by its id, through every route.
func reaches(t *testing.T, name string) {
	h := newHub(t)
	h.Put(heard(name, 7, 0, 1))
	h.PutRun(name, fleet.Run{ID: someRun}, []byte("its file"))
	id := getJSON[struct{ Boards []struct{ ID string } }](h, "/api/boards").Boards[0].ID
	h.get("/api/boards/"+id, http.StatusOK, `"frames_total":7`)
	h.get("/api/boards/"+id+"/runs", http.StatusOK, someRun)
	_, header := h.get("/api/boards/"+id+"/runs/"+someRun+"/file", http.StatusOK, "its file")
	if !safeName.MatchString(header.Get("Content-Disposition")) {
		t.Errorf("%q is saved as %s", name, header.Get("Content-Disposition"))
	}
	h.get("/api/compare?old="+id+"/"+someRun+"&new=x", http.StatusBadGateway, "not a jetlag run file")
	h.get("/metrics", http.StatusOK, "jetlag_frames_total{")
}

func FuzzAnyNameIsReached(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	signs := "./~%2e +&#\\\xff\x00"
	for range 50 {
		name := make([]byte, random.IntN(5))
		for i := range name {
			name[i] = signs[random.IntN(len(signs))]
		}
		f.Add(string(name))
	}
	for _, name := range fleettest.HostileNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if len(name) < 10_000 {
			reaches(t, name)
		}
	})
}

func TestAnOrdinaryNameIsOnlyEscaped(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	h.Put(heard("hall 2/arm.left", 7, 0, 1))
	h.get("/api/boards/"+url.PathEscape("hall 2/arm.left"), http.StatusOK, `"frames_total":7`)
}

func TestARunThatBreaksOffIsNeverTakenForWhole(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	file := golden("format1.jetlag")
	path := "/api/boards/a/runs/" + someRun
	h.Copy = func(_ context.Context, to io.Writer, file []byte) error {
		_, _ = to.Write(file)
		return errors.New("the broker is gone")
	}
	// The server still holds the first when it breaks off, and has sent most of the second.
	for _, size := range []int{10, len(file) / 2} {
		h.PutRun("a", fleet.Run{ID: someRun}, file[:size])
		h.get(path, http.StatusBadGateway, "the broker is gone")
		h.get(path+"/report", http.StatusBadGateway, "the broker is gone")
		h.get("/api/compare?old=a/"+someRun+"&new=x", http.StatusBadGateway, "the broker is gone")
		for _, version := range []string{"1.0", "1.1"} {
			conn := must(net.Dial("tcp", h.Listener.Addr().String()))
			must(fmt.Fprintf(conn, "GET %s/file HTTP/%s\r\nHost: hub\r\n\r\n", path, version))
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err == nil {
				_, err = io.ReadAll(response.Body)
			}
			conn.Close()
			if err == nil {
				t.Errorf("in HTTP/%s, %d bytes of a file look whole", version, size)
			}
		}
	}
}

func TestOnlyTwoReportsAreMadeAtOnce(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	var working, most atomic.Int32
	started := make(chan struct{}, 100)
	release := make(chan struct{})
	h.Copy = func(_ context.Context, to io.Writer, file []byte) error {
		defer working.Add(-1)
		if now := working.Add(1); now > 2 {
			most.Store(now)
		}
		started <- struct{}{}
		<-release
		_, err := to.Write(file)
		return err
	}
	run, _ := h.record("a", fleettest.Recipe{Frames: 10, WorkUS: 100})
	statuses := make(chan int)
	for range 2 + 16 + 3 {
		go func() {
			response := must(h.Client().Get(h.URL + "/api/boards/a/runs/" + run))
			response.Body.Close()
			statuses <- response.StatusCode
		}()
	}
	expect := func(n, want int) {
		for range n {
			if status := <-statuses; status != want {
				t.Errorf("status %d, want %d", status, want)
			}
		}
	}
	<-started
	<-started
	expect(3, http.StatusTooManyRequests)
	h.get("/api/boards", http.StatusOK)
	close(release)
	expect(18, http.StatusOK)
	if most.Load() > 0 {
		t.Errorf("%d reports were made at once", most.Load())
	}
}

func TestAClientWhoLeavesFreesTheTurn(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	started := make(chan struct{})
	h.Copy = func(ctx context.Context, _ io.Writer, _ []byte) error {
		started <- struct{}{}
		<-ctx.Done()
		return ctx.Err()
	}
	h.PutRun("a", fleet.Run{ID: someRun}, nil)
	for _, ending := range strings.Fields(strings.Repeat("/report ", 3) + strings.Repeat("/file ", 9)) {
		ctx, leave := context.WithCancel(t.Context())
		go func() {
			<-started
			leave()
		}()
		address := h.URL + "/api/boards/a/runs/" + someRun + ending
		request := must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil))
		if _, err := h.Client().Do(request); !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: %v", ending, err)
		}
	}
}
