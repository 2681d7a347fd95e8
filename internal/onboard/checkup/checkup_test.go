package checkup

import (
	"context"
	"strings"
	"testing"

	"jetlag/internal/onboard/selftest"
)

func TestASelftestPassesOnlyIfItEndsWithNoFailure(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	checks := []selftest.Check{{Result: selftest.Passed}, {Result: selftest.Skipped}}
	if err := judge(t.Context(), checks); err != nil {
		t.Error(err)
	}
	if err := judge(interrupted, checks); err == nil || !strings.HasPrefix(err.Error(), "interrupted") {
		t.Errorf("got %v", err)
	}
	checks = append(checks, selftest.Check{Result: selftest.Failed})
	if err := judge(interrupted, checks); err == nil || !strings.HasPrefix(err.Error(), "1 of 3 checks failed") {
		t.Errorf("got %v", err)
	}
}
