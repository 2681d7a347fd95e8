package selfexec

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"
)

const (
	// errorPipeVariable is set in a child that has a pipe for its error at errorPipeFD.
	errorPipeVariable = "JETLAG_ERROR_PIPE"
	errorPipeFD       = 3 // the first of a command's ExtraFiles
)

// errorReport is the JSON on that pipe.
type errorReport struct {
	Message string
}

// errorPipe is nil unless the parent has given one.
var errorPipe *os.File

// RunQuietly is like [Run], but drops the command's output. If the command fails, the error is the one that it gave to
// [ReportError]. If it gave none, as after a crash, the error says how the process ended.
func RunQuietly(ctx context.Context, args []string) error {
	parentEnd, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer parentEnd.Close()
	reports := make(chan errorReport, 1)
	go func() {
		var report errorReport
		_ = json.NewDecoder(parentEnd).Decode(&report) // without a whole report, the message stays empty
		_, _ = io.Copy(io.Discard, parentEnd)          // the child must never wait for room in the pipe
		reports <- report
	}()

	command := Command(ctx, "jetlag", args...)
	command.Env = append(os.Environ(), errorPipeVariable+"=1")
	command.ExtraFiles = []*os.File{childEnd}
	err = runInterruptibly(command)
	_ = childEnd.Close() // nothing was written through this copy
	report := <-reports
	if err != nil && report.Message != "" {
		return errors.New(report.Message)
	}
	return err
}

// ClaimErrorPipe takes the pipe of [RunQuietly], if this process has one, and keeps it from the processes that this
// one starts. A command calls it before it starts any.
func ClaimErrorPipe() {
	if os.Getenv(errorPipeVariable) == "" {
		return
	}
	_ = os.Unsetenv(errorPipeVariable) // it cannot fail on Linux
	syscall.CloseOnExec(errorPipeFD)
	errorPipe = os.NewFile(errorPipeFD, "error pipe")
}

// ReportError tells a parent that is waiting in [RunQuietly] why this process is about to fail.
// Without such a parent it does nothing.
func ReportError(message string) {
	if errorPipe != nil {
		_ = json.NewEncoder(errorPipe).Encode(errorReport{Message: message}) // the parent still has the exit status
	}
}
