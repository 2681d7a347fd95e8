package test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jetlag/internal/testkit/testenv"
)

// mountHubDisk mounts a disk on the hub's folder, until the test ends.
func (u *user) mountHubDisk(args ...string) {
	u.t.Helper()
	_ = os.Mkdir(u.path("hub"), 0o700)
	if p := u.command("mount", append(args, "hub")...).start(); p.Wait() != nil {
		testenv.Missing(u.t, "mounting a disk needs root, and an image a loop device: %s", &p.stderr)
	}
	u.t.Cleanup(func() { _ = syscall.Unmount(u.path("hub"), syscall.MNT_DETACH) }) // it may be unmounted already
}

// cutPower has the ext4 on the hub's folder drop all that is not synced, and unmounts it.
func (h *hub) cutPower() {
	const shutDown, withoutFlush = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN, and EXT4_GOING_FLAGS_NOLOGFLUSH
	folder := must(os.Open(h.path("hub")))
	err := unix.IoctlSetPointerInt(int(folder.Fd()), shutDown, withoutFlush)
	if folder.Close() != nil || err != nil {
		h.t.Fatal(err)
	}
	h.process.kill()
	// A process that another test is starting may hold the folder for a moment.
	eventually(h.t, "the unmounting", func() bool { return syscall.Unmount(h.path("hub"), 0) == nil })
}

func TestWhatTheHubHasAcknowledgedOutlastsAPowerCut(t *testing.T) {
	t.Parallel()
	u := withH100(t)
	u.runs(testenv.Tool(t, "mkfs.ext4"), "-q", "image", "64M")
	u.mountHubDisk("-o", "loop", "image")
	h := u.newHub()
	h.start("send r --board bot --to", h.url).exits(0)
	h.cutPower()

	u.mountHubDisk("-o", "loop", "image")
	h = u.newHub()
	b := h.awaitBoard("bot", ended)
	h.gives(b, b.Latest.ID, "r")
	if b.Frames != 20_000 {
		t.Errorf("%+v", b)
	}
}

func TestTheHubSaysThatItsDiskIsFullAndGoesOnWithRoom(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.mountHubDisk("-t", "tmpfs", "-o", "size=16m", "tmpfs")
	h := u.newHub()
	recovers := func(board string, lift func()) {
		frames := h.replay(board, 10)
		send := h.start("send", board, "--board", board, "--to", h.url)
		h.await("the trouble", func(l listing) bool { return l.Health.Trouble != "" })
		status, _ := h.get("/api/health")
		_, metrics := h.get("/metrics")
		if status != http.StatusServiceUnavailable || !bytes.Contains(metrics, []byte("jetlag_hub_storing 0")) {
			t.Errorf("%s: its health is %d", board, status)
		}
		lift()
		send.exits(0)
		b := h.awaitBoard(board, func(b listedBoard) bool { return b.Frames == frames })
		h.gives(b, b.Latest.ID, board)
		h.await("the trouble's end", func(l listing) bool { return l.Health.Trouble == "" })
	}
	h.command("sh", "-c", "cat /dev/zero >hub/filler").start().exits(1)
	recovers("full", func() { h.runs("rm", "hub/filler") })

	// As with a quota, the disk seems to have room. So the server's own write fails, and stops its stream.
	limitFiles := func(size uint64) {
		limit := unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}
		if err := unix.Prlimit(h.process.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil); err != nil {
			t.Fatal(err)
		}
	}
	limitFiles(1)
	recovers("quota", func() { limitFiles(unix.RLIM_INFINITY) })
	if boards := h.awaitIdle().Boards; len(boards) != 2 || boards[0].Frames != boards[1].Frames {
		t.Errorf("%+v", boards)
	}
}

func TestTheClustersConfigurationSyncsBeforeItAcknowledges(t *testing.T) {
	t.Parallel()
	config := must(os.ReadFile(filepath.Join(testenv.Root(), "deploy/cluster/nats.conf")))
	if !regexp.MustCompile(`\njetstream \{[^}]*\n +sync_interval: always\n`).Match(config) {
		t.Error("it leaves the syncs to the server's default")
	}
}

func TestTheHubNamesAServerThatIsTooOld(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2.9.10", "2.10.27"} {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		p := newUser(t).hubCommand("--http", "127.0.0.1:0", "--nats", "nats://"+listener.Addr().String()).start()
		conn := must(listener.Accept())
		defer conn.Close()
		fmt.Fprintf(conn, `INFO {"server_name":"n1","version":%q,"max_payload":1048576}`+"\r\n", version)
		must(conn.Read(make([]byte, 4096)))
		fmt.Fprint(conn, "PONG\r\n")
		p.exits(2, `"n1" at `+listener.Addr().String()+" is nats-server "+version, "needs 2.11 or later")
	}
}
