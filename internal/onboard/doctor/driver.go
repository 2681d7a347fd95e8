package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"jetlag/cudaops"
	"jetlag/internal/sys/selfexec"
)

// Driver is what became of loading libcuda. It has a version or an error, or neither if none is installed.
type Driver struct {
	CUDA  string `json:"cuda,omitempty"`
	Error string `json:"error,omitempty"`
}

const (
	driverCheck = "driver-check" // the name of the process that loads the driver
	answerFD    = 3              // its pipe to the parent
)

// DriverMain loads the driver and exits, if this process was started for that. Otherwise it returns.
func DriverMain() {
	if os.Args[0] != driverCheck {
		return
	}
	// The driver may print too, so the answer has a pipe of its own. Without an answer, the parent says so.
	_ = json.NewEncoder(os.NewFile(answerFD, "answer")).Encode(loadDriver())
	os.Exit(0)
}

func loadDriver() Driver {
	driver, err := cudaops.Load("")
	if errors.Is(err, cudaops.ErrNoDriver) {
		return Driver{}
	}
	if err != nil {
		return Driver{Error: err.Error()}
	}
	return Driver{CUDA: driver.Version().String()}
}

// askDriver uses a process of its own, since a sick driver crashes or hangs.
// It returns nil if the context ends first.
func askDriver(ctx context.Context) *Driver {
	answer, childsEnd, err := os.Pipe()
	if err != nil {
		return &Driver{Error: err.Error()}
	}
	defer answer.Close()
	runtime.LockOSThread() // the parent-death signal comes when the starting thread ends
	defer runtime.UnlockOSThread()
	child := selfexec.Command(ctx, driverCheck)
	child.ExtraFiles = []*os.File{childsEnd}
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // the report does not wait for a kill
	if err := errors.Join(child.Start(), childsEnd.Close()); err != nil {
		return &Driver{Error: "it could not be tried: " + err.Error()}
	}
	var d Driver
	answerErr := json.NewDecoder(answer).Decode(&d)
	exitErr := child.Wait()
	switch {
	case answerErr == nil:
		return &d
	case ctx.Err() != nil:
		return nil
	default:
		return &Driver{Error: fmt.Sprintf("it crashed while it started (%v): see dmesg, and reinstall it", exitErr)}
	}
}

func (r *Report) ofDriver() []Finding {
	d := r.Driver
	switch {
	case d == nil:
		return []Finding{failure(62, "The GPU driver did not start within seconds.",
			"See dmesg for nvgpu or Xid lines, and reboot.")}
	case d.Error != "":
		return []Finding{failure(60, "The GPU driver fails:", d.Error+".")}
	case d.CUDA == "" && r.Board != nil && r.Board.Board.Family != "":
		return []Finding{warning(61, "This Jetson has no CUDA driver here.",
			"Install nvidia-l4t-cuda, or start the container with --runtime nvidia.")}
	}
	return nil
}
