package worker

import (
	"errors"
	"fmt"
	"testing"

	"jetlag/cudaops"
)

func TestAFailureMatchesByKindAndNotByWords(t *testing.T) {
	for _, c := range []struct {
		err                   error
		noDriver, unsupported bool
	}{
		{fmt.Errorf("opening: %w", cudaops.ErrNoDriver), true, false},
		{fmt.Errorf("%w: no graphs", errors.ErrUnsupported), false, true},
		{errors.New("unsupported operation: only in words"), false, false},
		{&cudaops.Error{Call: "cuInit", Code: 801}, false, false},
	} {
		f := newFailure(c.err)
		if errors.Is(f, cudaops.ErrNoDriver) != c.noDriver || errors.Is(f, errors.ErrUnsupported) != c.unsupported {
			t.Errorf("%v: %#v", c.err, f)
		}
	}
}
