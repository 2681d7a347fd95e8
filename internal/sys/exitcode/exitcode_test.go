package exitcode

import (
	"errors"
	"testing"
)

func TestAnotherProcessesCodeIsAnErrorUnlessItIsZero(t *testing.T) {
	if err := Of(0); err != nil {
		t.Errorf("got %v", err)
	}
	if status, ok := errors.AsType[Status](Of(130)); !ok || status != 130 {
		t.Errorf("got %d", status)
	}
}
