package preload

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
)

func (w *watch) connect() int {
	w.t.Helper()
	line, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	must(w.t, err)
	w.t.Cleanup(func() { _ = unix.Close(line) })
	address := &unix.SockaddrUnix{Name: pathThrough(w.meeting.dir, socketName(w.meeting.control.id))}
	must(w.t, unix.Connect(line, address))
	return line
}

// hand does what the stand-in does, with any file.
func (w *watch) hand(line int, kind uint32, file *os.File) {
	w.t.Helper()
	message := handover{header: header{magic: magic, version: layoutVersion}, process: 7, kind: kind}
	must(w.t, unix.Sendmsg(line, bytesOf(&message), unix.UnixRights(int(file.Fd())), nil, 0))
}

func inMemory(t *testing.T, content []byte) *os.File {
	fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC)
	must(t, err)
	file := os.NewFile(uintptr(fd), "test")
	t.Cleanup(func() { file.Close() })
	_, err = file.Write(content)
	must(t, err)
	return file
}

func livingProcessFile(t *testing.T) *os.File {
	file := inMemory(t, bytesOf(&processFile{header: header{magic: magic, version: layoutVersion}, pid: 1}))
	again, err := os.Open(fmt.Sprint("/proc/self/fd/", file.Fd()))
	must(t, err)
	t.Cleanup(func() { again.Close() })
	equal(t, tryLock(again, unix.LOCK_EX), true)
	return file
}

func TestAnotherLayoutIsRefusedByName(t *testing.T) {
	w := plainWatch(t)
	w.meeting.control.header.version = 77
	// The recorder reads the name while the process is there.
	p := start(t, w.command(preloadtest.Dlsym, "cuCtxSynchronize; pause"))
	w.drain()
	p.finish()
	w.expect()
	equal(t, strings.HasPrefix(w.Doubts()[0].Text, "program (pid "), true)

	line := w.connect()
	_, err := unix.Write(line, bytesOf(&header{magic: magic, version: 78}))
	must(t, err)
	w.drain()
	want := fmt.Sprintf("preload.test (pid %d) is not recorded: its library has layout version 78", os.Getpid())
	if doubts := w.Doubts(); !strings.HasPrefix(doubts[len(doubts)-1].Text, want) {
		t.Errorf("%+v", doubts)
	}
}

func TestStrangeFilesAreCountedAndLeftAlone(t *testing.T) {
	w := plainWatch(t)
	whole := bytesOf(&processFile{header: header{magic: magic, version: layoutVersion}})
	pipe, other, err := os.Pipe()
	must(t, err)
	defer pipe.Close()
	defer other.Close()
	readOnly, err := os.Open(fmt.Sprint("/proc/self/fd/", inMemory(t, whole).Fd()))
	must(t, err)
	defer readOnly.Close()
	for _, file := range []*os.File{pipe, readOnly, inMemory(t, whole[:100])} {
		w.hand(w.connect(), kindProcessFile, file)
	}
	w.hand(w.connect(), kindRingFile, inMemory(t, bytesOf(&header{magic: magic, version: layoutVersion})))
	w.drain()
	equal(t, len(w.all), 0)
	equal(t, w.Dropped(), 4)
	w.expectNote("could not be read")
}

func TestTheKernelNamesTheSender(t *testing.T) {
	w := plainWatch(t)
	// Lines that say nothing keep nobody out, and one that is slow is waited for.
	for range 300 {
		w.connect()
	}
	slow := w.connect()
	w.drain()
	w.hand(slow, kindProcessFile, livingProcessFile(t))
	w.drain()
	equal(t, w.Processes()[0].PID, os.Getpid())
}

func TestTruncatedFiles(t *testing.T) {
	for _, name := range []string{"control", "family", "process", "ring"} {
		w := plainWatch(t)
		files := map[string]*os.File{"process": livingProcessFile(t)}
		files["ring"] = inMemory(t, bytesOf(&header{magic: magic, version: layoutVersion}))
		must(t, files["ring"].Truncate(int64(len(bytesOf(new(ring))))))
		w.hand(w.connect(), kindProcessFile, files["process"])
		w.hand(w.connect(), kindRingFile, files["ring"])
		w.drain()
		equal(t, w.Dropped(), 0)
		if file := files[name]; file != nil {
			must(t, file.Truncate(0))
		} else {
			must(t, os.Truncate(filepath.Join(w.directory.path, name), 0))
		}
		w.drain()
		equal(t, len(w.ofKind(calls.ProcessExit)), 0)
		equal(t, w.Dropped() > 0, true)
	}
}
