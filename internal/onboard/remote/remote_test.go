package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"jetlag/internal/link/inbox"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/profiles"
)

// A long line of three-byte characters, so that pages end within one.
var longOutput = strings.Repeat(strings.Repeat("時", 999)+"\n", 30)

// TestMain stands in for the commands that a server starts.
func TestMain(m *testing.M) {
	if os.Args[0] != "jetlag" {
		os.Exit(m.Run())
	}
	switch os.Args[1] {
	case "doctor":
		fmt.Print(longOutput, "\x1b[2J")
	case "sweep":
		interrupted := make(chan os.Signal, 1)
		signal.Notify(interrupted, os.Interrupt)
		fmt.Println("sweeping")
		<-interrupted
		fmt.Fprintln(os.Stderr, "restored")
	default:
		fmt.Printf("%q", os.Args[1:])
	}
	os.Exit(3)
}

// A bench is a server, and a client's way to it.
type bench struct {
	*Server
	Client
	calls  int
	breaks func(call int) bool // whether a reply is lost
	paused atomic.Int32
}

func newBench(t testing.TB, control bool) *bench {
	b := &bench{breaks: func(int) bool { return false }}
	b.Server = NewServer(Board{
		Name: "bot", Agent: "agent:sock", AllowControl: control, Timeout: time.Hour,
		Clocks: profiles.Controller{Root: t.TempDir(), StateDir: t.TempDir()},
		Status: func() any { return "well" }, Note: func(string) {},
		Pause: func() func() {
			b.paused.Add(1)
			return func() { b.paused.Add(-1) }
		},
	})
	b.Client = Client{Caller: b, RetryFor: time.Minute, Say: func(string) {}}
	t.Cleanup(b.Server.Close)
	return b
}

func (b *bench) Call(ctx context.Context, request []byte) ([]byte, error) {
	reply := b.Answer(ctx, request)
	b.calls++
	if b.breaks(b.calls) {
		return nil, errors.New("unplugged")
	}
	return reply, nil
}

func (b *bench) Close() error { return nil }

// do returns the standard output and the exit code.
func (b *bench) do(ctx context.Context, name string, options map[string]string) (string, int, error) {
	var out strings.Builder
	exit, err := b.Do(ctx, name, options, [2]io.Writer{&out, io.Discard})
	return out.String(), exit, err
}

func TestOutputArrivesWholeAndHarmlessThoughAReplyIsLost(t *testing.T) {
	t.Parallel()
	b := newBench(t, false)
	b.breaks = func(call int) bool { return call == 3 }
	if out, exit, err := b.do(t.Context(), "doctor", nil); err != nil || exit != 3 || out != longOutput+`\x1b[2J` {
		t.Errorf("%v, exit %d, %d bytes that end in %q", err, exit, len(out), out[max(len(out)-20, 0):])
	}
}

func TestAValueCannotPassForAFlag(t *testing.T) {
	t.Parallel()
	b := newBench(t, true)
	out, _, err := b.do(t.Context(), "probe", map[string]string{"rounds": "--out", "pace": "--"})
	want := []string{
		"probe", "--pace=--", "--rounds=--out", "--out", "/dev/null", "--to", "agent:sock",
		"--sysroot", b.board.Clocks.Root, "--state-dir", b.board.Clocks.StateDir,
	}
	if err != nil || out != fmt.Sprintf("%q", want) {
		t.Errorf("%v: %s", err, out)
	}
}

func TestTheBoardRefusesWhatALinkMayNotAsk(t *testing.T) {
	t.Parallel()
	open := newBench(t, true)
	closed := newBench(t, false)
	for request, says := range map[string]string{
		`"command":"watch"`:                                            "unknown command",
		`"command":"sweep -- sh"`:                                      "unknown command",
		`"command":"doctor","options":{"bundle":"x"}`:                  "takes no --bundle",
		`"command":"sweep","options":{"":"sh"}`:                        "takes no --",
		`"command":"sweep","options":{"events":"x"}`:                   "takes no --events",
		`"command":"sweep","options":{"priority":"99"}`:                "takes no --priority",
		`"command":"sweep","options":{"profiles":"max,../x"}`:          "no path",
		`"command":"sweep","options":{"profiles":"max,x.toml"}`:        "unknown profile",
		`"command":"clocks apply","options":{"profile":"max\n"}`:       "no path",
		`"command":"get","run":"../../etc/passwd"`:                     "no run's id",
		`"command":"poll","job":"x"`:                                   "is gone",
		`"command":"poll","seen":[-1,0]`:                               "malformed",
		`"command":"status","remote":2`:                                "upgrade",
		`"command":"status","run":"` + strings.Repeat("a", 5000) + `"`: "over 4096 bytes",
	} {
		reply := open.Answer(t.Context(), []byte(`{"remote":1,`+request+`}`))
		if !bytes.Contains(reply, []byte(says)) {
			t.Errorf("%.80s: %s", request, reply)
		}
	}
	for _, name := range []string{"probe", "sweep", "clocks show", "clocks list", "clocks apply", "clocks restore"} {
		request := fmt.Appendf(nil, `{"remote":1,"command":%q}`, name)
		if reply := closed.Answer(t.Context(), request); !bytes.Contains(reply, []byte("allow_control = true")) {
			t.Errorf("%s without control: %s", name, reply)
		}
		if reply := open.AnswerLocal(t.Context(), 1000, request); !bytes.Contains(reply, []byte("directly")) {
			t.Errorf("%s on the socket: %s", name, reply)
		}
	}
	if len(open.jobs)+len(closed.jobs) > 0 {
		t.Error("a command was started")
	}
}

func TestAUsersCommandsPushOutNoneOfTheLinks(t *testing.T) {
	t.Parallel()
	b := newBench(t, false)
	request := []byte(`{"remote":1,"command":"doctor"}`)
	b.Answer(t.Context(), request)
	links := b.jobs[0]
	<-links.done
	for range 2 * mostJobs {
		b.AnswerLocal(t.Context(), 1000, request)
	}
	b.Answer(t.Context(), request)
	if b.findJob(links.id) == nil || len(b.jobs) != mostJobs+2 {
		t.Errorf("%d jobs are kept", len(b.jobs))
	}
}

func TestAUsersRunsHideNoneOfAnothers(t *testing.T) {
	all := []spool.Run{{ID: "root's"}}
	for i := range 500 {
		all = append(all, spool.Run{ID: fmt.Sprint(i), Sender: spool.SenderOf(1000)})
	}
	listed := latestOfEach(all)
	if len(listed) != 200 || listed[0].ID != "root's" || listed[1].ID != "301" || listed[199].ID != "499" {
		t.Errorf("%v", listed)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(text []byte) (int, error) {
	f(text)
	return len(text), nil
}

func TestCtrlCReachesASweepThatHasTheGPUToItself(t *testing.T) {
	t.Parallel()
	b := newBench(t, true)
	ctx, ctrlC := context.WithCancel(t.Context())
	defer ctrlC()
	var stderr strings.Builder
	exit, err := b.Do(ctx, "sweep", nil, [2]io.Writer{writerFunc(func(text []byte) {
		if len(text) > 0 {
			_, _, err := b.do(ctx, "probe", nil)
			if b.paused.Load() != 1 || !strings.Contains(fmt.Sprint(err), "still running") {
				t.Errorf("paused %d times, and a probe beside it gave %v", b.paused.Load(), err)
			}
			ctrlC()
		}
	}), &stderr})
	if err != nil || exit != 3 || stderr.String() != "restored\n" || b.paused.Load() != 0 {
		t.Errorf("%v, exit %d, %q, paused %d", err, exit, &stderr, b.paused.Load())
	}
}

func TestGetBringsTheRunAndThenOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	b := newBench(t, false)
	batches := recordtest.Run(t, 60, 7)
	kept, err := spool.Open(b.spool(), spool.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer kept.Close()
	b.breaks = func(call int) bool { return call == 3 }
	dir := t.TempDir()
	id := batches[0].Run
	for from := 0; from < len(batches); from += len(batches) / 2 {
		until := min(from+len(batches)/2, len(batches))
		for _, p := range batches[from:until] {
			if err := kept.Store(spool.Agent, p.Data); err != nil {
				t.Fatal(err)
			}
		}
		box, err := inbox.Open(dir, func(inbox.Arrival) {})
		if err != nil {
			t.Fatal(err)
		}
		counted := &countingInbox{Inbox: box}
		board, runs, err := b.Runs(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		found, err := runs.Find(" " + strings.ToUpper(id[:3]))
		if err := errors.Join(err, b.Get(t.Context(), board, found, counted), box.Close()); err != nil {
			t.Fatal(err)
		}
		file, _ := os.ReadFile(box.Path("bot", id))
		if !bytes.Equal(file, recordtest.File(batches[:until]...)) || counted.stores != until-from {
			t.Errorf("batches %d to %d: %d came, for a file of %d bytes", from, until, counted.stores, len(file))
		}
	}
}

type countingInbox struct {
	*inbox.Inbox
	stores int
}

func (in *countingInbox) Store(board string, data []byte) error {
	in.stores++
	return in.Inbox.Store(board, data)
}

func TestAPageOfOtherBatchesIsRefused(t *testing.T) {
	t.Parallel()
	batches := recordtest.Run(t, 1)
	for _, r := range []request{{Run: "0123456789abcdef"}, {Run: batches[0].Run, From: 1}} {
		if _, err := storePage(batches[0].Data, r, "bot", nil); !strings.Contains(fmt.Sprint(err), "other batches") {
			t.Errorf("%+v: %v", r, err)
		}
	}
}

// checkRequest holds whatever is let through to the promise that it names no path.
func checkRequest(t *testing.T, data []byte) {
	r, err := parseRequest(data)
	if err != nil {
		return
	}
	c, err := findCommand(r.Command, r.Options)
	if err != nil {
		return
	}
	args := c.args(r.Options)
	if !slices.Contains([]string{"doctor", "probe", "sweep", "clocks"}, args[0]) {
		t.Errorf("%s runs %q", data, args)
	}
	for _, arg := range args[len(strings.Fields(c.Name)):] {
		name, _, joined := strings.Cut(arg, "=")
		if !joined || len(name) < 3 || !strings.HasPrefix(name, "--") || strings.ContainsAny(arg, "/\x00 \n") {
			t.Errorf("%s runs %q", data, args)
		}
	}
}

func TestNoRandomRequestNamesAPath(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"/", "..", "max", "1", " ", "\n", "\x00", "--", "=", ",", "json", "gpu", "out", ""}
	for range 20_000 {
		piece := func() string { return pieces[random.IntN(len(pieces))] }
		data, _ := json.Marshal(request{
			Version: 1,
			Command: Commands[random.IntN(len(Commands))].Name,
			Options: map[string]string{piece(): piece() + piece()},
		})
		checkRequest(t, data)
	}
}

func FuzzMessages(f *testing.F) {
	f.Add([]byte(`{"remote":1,"command":"sweep","options":{"gpu":"all"},"seen":[1,2]}`))
	run := Run{ID: "a", Command: "\x1b[2J", Standing: &record.Standing{P99US: new(1.0)}}
	f.Add(reply{Runs: &Runs{Runs: []Run{run}}}.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		checkRequest(t, data)
		var text strings.Builder
		r, err := parseReply(data)
		if err != nil || r.Runs == nil {
			return
		}
		if r.Runs.WriteText(&text) != nil || strings.Contains(text.String(), "\x1b") {
			t.Errorf("%q", &text)
		}
	})
}
