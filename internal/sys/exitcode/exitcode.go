// Package exitcode names the ways in which jetlag ends. They are a contract with scripts.
package exitcode

import "fmt"

// Status is the error of a command that has already said all there is to say, and only has to exit with this code.
type Status int

// These are jetlag's own codes. A watched program's or a remote command's may be any.
const (
	Failed       Status = 1 // only with a limit on misses, or a comparison's gate
	Error        Status = 2
	Inconclusive Status = 3 // likewise
)

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Of passes on the exit code of another process. It returns nil for zero.
func Of(code int) error {
	if code == 0 {
		return nil
	}
	return Status(code)
}
