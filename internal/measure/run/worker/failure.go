package worker

import (
	"errors"

	"jetlag/cudaops"
)

// Failure is a worker's error, in a form that can cross the pipe and still be told apart by [errors.Is].
type Failure struct {
	Text        string
	NoDriver    bool // it matches [cudaops.ErrNoDriver]
	Unsupported bool // it matches [errors.ErrUnsupported]
}

func newFailure(err error) *Failure {
	// Only a lack that jetlag has foreseen counts as unsupported. A call that the driver refuses is a fault:
	// a Jetson's driver also answers "not supported" to a user who may not open the GPU.
	_, refused := errors.AsType[*cudaops.Error](err)
	return &Failure{
		Text:        err.Error(),
		NoDriver:    errors.Is(err, cudaops.ErrNoDriver),
		Unsupported: errors.Is(err, errors.ErrUnsupported) && !refused,
	}
}

func (f *Failure) Error() string { return f.Text }

// Is matches the errors that the fields name.
func (f *Failure) Is(target error) bool {
	return f.NoDriver && target == cudaops.ErrNoDriver || f.Unsupported && target == errors.ErrUnsupported
}
