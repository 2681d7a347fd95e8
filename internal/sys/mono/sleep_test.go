package mono_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"jetlag/internal/sys/mono"
)

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	for _, c := range []struct {
		timeout, sleep, took time.Duration
		outlasted            bool
	}{
		{timeout: time.Hour, sleep: time.Minute, took: time.Minute, outlasted: true},
		{timeout: time.Second, sleep: time.Minute, took: time.Second},
		{timeout: 0, sleep: 0, took: 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			start := time.Now()
			outlasted := mono.Sleep(ctx, c.sleep)
			if took := time.Since(start); outlasted != c.outlasted || took != c.took {
				t.Errorf("%+v: returned %v after %v", c, outlasted, took)
			}
		})
	}
}
