package span

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
)

var east = time.FixedZone("CET", 3600)

func parsed(t *testing.T, text string) Bound {
	t.Helper()
	if text == "" {
		return Bound{}
	}
	b, err := Parse(text, east)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return b
}

// The record goes from 23:00 to 01:00 in the reader's zone, and the reader's own date plays no part.
func TestBoundsGoByTheRecord(t *testing.T) {
	date := record.Date{Origin: time.Date(2026, 3, 1, 23, 0, 0, 0, east), Exact: true}
	const m = time.Minute
	for _, c := range []struct {
		since, until string
		from, to     time.Duration
	}{
		{"10m", "", 110 * m, far},
		{"1h30m", "10m", 30 * m, 110 * m},
		{"1d2h", "", -day, far},
		{"23:30", "00:30", 30 * m, 90 * m},
		{"00:10", "00:10:30.5", 70 * m, 70*m + 30500*time.Millisecond},
		{"22:50", "", -10 * m, far},
		{"01:20", "", 140 * m, far}, // That is not the day before, which would take in everything.
		{"00:50", "01:05", 110 * m, 125 * m},
		{"", "23:05", -far, 5 * m},
		{"2026-03-02", "", 60 * m, far},
		{"2026-03-01 23:15", "23:20", 15 * m, 20 * m},
		{"2026-03-01T22:15:00Z", "2026-03-02T01:20:00+03:00", 15 * m, 20 * m},
		{"2026-03-01 23:15:00 CET", "22:20 UTC", 15 * m, 20 * m},
	} {
		got, err := Bounds{parsed(t, c.since), parsed(t, c.until)}.Window(date, record.Window{Until: 120 * m})
		if want := (record.Window{From: c.from, Until: c.to}); err != nil || got != want {
			t.Errorf("since %q until %q: got %v, %v, want %v", c.since, c.until, got, err, want)
		}
	}
}

func TestBadBoundsSayWhatToGive(t *testing.T) {
	for _, text := range []string{"", "10", "-5m", "yesterday", "25:00", "2026-02-30", "2026-03-01 14:02 PST", "d"} {
		if _, err := Parse(text, east); err == nil || !strings.Contains(err.Error(), "give") {
			t.Errorf("%q: %v", text, err)
		}
	}
	hour := record.Window{Until: time.Hour}
	if _, err := (Bounds{Since: parsed(t, "14:02")}).Window(record.Date{Origin: time.Unix(5, 0)}, hour); err == nil {
		t.Error("a time of day was placed in 1970")
	}
	if _, err := (Bounds{parsed(t, "5m"), parsed(t, "10m")}).Window(record.Date{}, hour); err == nil {
		t.Error("a span ended before it began")
	}
}

func TestAnyMomentIsReadAsItIsPrinted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		want := time.UnixMilli(1.7e12 + random.Int64N(1e12)).In(east)
		for _, layout := range []string{time.RFC3339Nano, "2006-01-02 15:04:05.000 MST", "2006-01-02 15:04:05.000"} {
			if got := parsed(t, want.Format(layout)); !got.at.Equal(want) {
				t.Fatalf("%s was read as %v", want.Format(layout), got.at)
			}
		}
	}
}

func FuzzAnyBoundsGiveAWindowOrAnError(f *testing.F) {
	f.Add("10m", "14:02")
	f.Add("9999d2562047h", "0001-01-01T00:00:00Z")
	f.Fuzz(func(t *testing.T, since, until string) {
		from, err := Parse(since, east)
		to, untilErr := Parse(until, east)
		if err != nil || untilErr != nil {
			return
		}
		w, err := Bounds{from, to}.Window(record.Date{Origin: time.Unix(1.8e9, 0)}, record.Window{Until: time.Hour})
		if err == nil && (w.Length() <= 0 || w.From < -far || w.Until > far) {
			t.Errorf("%q to %q is %v", since, until, w)
		}
	})
}
