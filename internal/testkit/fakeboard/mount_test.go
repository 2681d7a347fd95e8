package fakeboard_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/testkit/fakeboard"
)

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	wantNoError(t, err)
	return strings.TrimSpace(string(content))
}

func open(t *testing.T, name string) *os.File {
	t.Helper()
	file, err := os.Open(name)
	wantNoError(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

func TestMountServesTheKernel(t *testing.T) {
	b := boot(t, "nano-jp4")
	root := b.Mount(t)
	clock := open(t, root+nanoGPU+"cur_freq")
	buffer := make([]byte, 64)
	for _, hz := range []string{"307200000", "384000000"} {
		wantNoError(t, os.WriteFile(root+nanoGPU+"min_freq", []byte(hz), 0))
		n, _ := clock.ReadAt(buffer, 0)
		equal(t, "the clock, read again", string(buffer[:n]), hz+"\n")
	}
	wantError(t, os.WriteFile(root+nanoGPU+"max_freq", []byte("76800000"), 0), syscall.EINVAL)
	wantError(t, os.WriteFile(root+nanoGPU+"cur_freq", []byte("1"), 0), syscall.EACCES)
	equal(t, "access to a setting", unix.Access(root+nanoGPU+"min_freq", unix.W_OK), nil)
	equal[error](t, "access to a read-only file", unix.Access(root+nanoGPU+"cur_freq", unix.W_OK), syscall.EACCES)
	_, err := open(t, root+nanoEMC+"clk_rate").ReadAt(buffer, 0)
	wantError(t, err, syscall.ESPIPE)
	zones, _ := filepath.Glob(root + thermal + "thermal_zone*/temp")
	equal(t, "the number of zones", len(zones), 6)
	equal(t, "the model", readFile(t, root+"/proc/device-tree/model"), "NVIDIA Jetson Nano Developer Kit\x00")

	b.Remove(nanoGPU + "governor")
	_, err = os.Stat(root + nanoGPU + "governor")
	wantError(t, err, syscall.ENOENT)
	b.Deny()
	_, err = os.ReadDir(root + "/sys/kernel/debug")
	wantError(t, err, syscall.EACCES)
	wantError(t, os.WriteFile(root+nanoGPU+"min_freq", []byte("76800000"), 0), syscall.EACCES)
}

func TestMountKeepsOrdinaryFilesInStep(t *testing.T) {
	b := boot(t, "orin-nano-jp6")
	root := b.Mount(t)
	wantNoError(t, os.WriteFile(root+"/run/lock", nil, 0o644))
	b.SetPowerMode(2)
	equal(t, "the status", readFile(t, root+status), "pmode:0002")
	readFile(t, root+"/run/lock")
	b.Reboot()
	equal(t, "the boot id", readFile(t, root+bootID), b.read(bootID))
	if entries, err := os.ReadDir(root + "/run"); err != nil || len(entries) > 0 {
		t.Errorf("run holds %v: %v", entries, err)
	}
}

func TestMountNamesTheWriterWhoCanBeKilled(t *testing.T) {
	b := boot(t, "tk1")
	root := b.Mount(t)
	writers := make(chan int, 2)
	b.OnWrite(func(_ fakeboard.Write, pid int) error {
		writers <- pid
		if pid == os.Getpid() || pid == 0 {
			return nil
		}
		return syscall.Kill(pid, syscall.SIGKILL)
	})
	wantNoError(t, os.WriteFile(root+gbus+"rate", []byte("396000000"), 0))
	equal(t, "the first writer", <-writers, os.Getpid())

	shell := exec.Command("sh", "-c", `echo 1 >"$0"; echo 0 >"$0"`, root+gbus+"state")
	if err := shell.Run(); err == nil {
		t.Error("the shell survived")
	}
	equal(t, "the second writer", <-writers, shell.Process.Pid)
	equal(t, "the clock", b.GPUClock(), 396e6)
}

func TestAChildDoesNotKeepTheMountAlive(t *testing.T) {
	boot(t, "tk1").Mount(t)
	files, err := exec.Command("ls", "-l", "/proc/self/fd/").Output()
	wantNoError(t, err)
	if !strings.Contains(string(files), "pipe:") || strings.Contains(string(files), "/dev/fuse") {
		t.Errorf("the child should hold its output pipe and no FUSE device:\n%s", files)
	}
}

func TestMountLetsFoldersBeLocked(t *testing.T) {
	root := boot(t, "tk1").Mount(t)
	for _, dir := range []string{"/sys", cpus} {
		lock := func() error { return unix.Flock(int(open(t, root+dir).Fd()), unix.LOCK_EX|unix.LOCK_NB) }
		wantNoError(t, lock())
		equal[error](t, "a second lock on "+dir, lock(), syscall.EWOULDBLOCK)
	}
}

func TestMountedOfflineZoneHangsGoButNotARawRead(t *testing.T) {
	zone := open(t, boot(t, "orin-nano-jp6").Mount(t)+thermal+"thermal_zone2/temp")
	buffer := make([]byte, 64)
	wantNoError(t, zone.SetReadDeadline(time.Now().Add(20*time.Millisecond))) // without it, the read never returns
	_, err := zone.Read(buffer)
	wantError(t, err, os.ErrDeadlineExceeded)
	_, err = syscall.Read(int(zone.Fd()), buffer)
	equal[error](t, "a raw read's error", err, syscall.EAGAIN)
}

func TestUnmountFreesAStuckClient(t *testing.T) {
	const temp = thermal + "thermal_zone0/temp"
	b := boot(t, "tk1")
	b.Hang(temp)
	var root string
	failure := make(chan error)
	t.Run("mounted", func(t *testing.T) {
		root = b.Mount(t)
		file, err := os.Open(root + temp)
		wantNoError(t, err)
		go func() {
			defer file.Close()
			_, err := file.Read(make([]byte, 64))
			failure <- err
		}()
	})
	if root != "" && (<-failure == nil || strings.Contains(readFile(t, "/proc/self/mounts"), root)) {
		t.Error("the mount outlives its test")
	}
}
