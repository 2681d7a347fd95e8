package events

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

// checkPromises holds for any input.
func checkPromises(t *testing.T, data []byte, opts Options) {
	events, summary, err := decodeBytes(data, opts)
	message := strings.Join(summary.Warnings, " ")
	if err != nil {
		message = err.Error()
	}
	if strings.ContainsFunc(message, unicode.IsControl) {
		t.Errorf("the message %q is not safe to print", message)
	}
	if err != nil {
		return
	}
	size := Size{summary.Width, summary.Height}
	if !size.valid() || len(events) == 0 || summary.Events != int64(len(events)) {
		t.Fatalf("%d events have the summary %+v", len(events), summary)
	}
	for _, e := range events {
		if int(e.X) >= size.Width || int(e.Y) >= size.Height || e.T > summary.MaxT {
			t.Fatalf("%v does not fit the summary %+v", e, summary)
		}
	}
}

func fuzzFormats(f *testing.F, prefix string) {
	events := randomEvents(rand.New(rand.NewPCG(7, 7)), 6, 1e6, 3000, false)
	for _, format := range formats {
		if strings.HasPrefix(format.name, prefix) {
			f.Add(format.encode(events))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkPromises(t, data, Options{}) })
}

func FuzzRAW(f *testing.F) { fuzzFormats(f, "evt") }

func FuzzDAT(f *testing.F) { fuzzFormats(f, "dat") }

func FuzzAEDAT2(f *testing.F) {
	f.Add(bigEndian("#!AER-DAT2.0\n", 0x0504, 5))
	fuzzFormats(f, "davis")
}

func FuzzAEDAT4(f *testing.F) { fuzzFormats(f, "aedat4") }

func FuzzText(f *testing.F) {
	for _, text := range spellings {
		f.Add([]byte(text), "", "")
	}
	f.Add([]byte("%geometry:9,9\n1,2,3,4,1\n"), "_,t,x,y,p", "ms")
	f.Fuzz(func(t *testing.T, data []byte, columns, unit string) {
		checkPromises(t, data, Options{})
		checkPromises(t, data, Options{Columns: columns, TimeUnit: unit})
	})
}

func FuzzNumber(f *testing.F) {
	f.Add("-13.595874999000001e+01")
	decimal := regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, text string) {
		n, parsed := parseNumber([]byte(text))
		text = strings.NewReplacer(",", ".", "\u2212", "-").Replace(text)
		if parsed != decimal.MatchString(text) {
			t.Fatalf("%q: parsed is %v", text, parsed)
		}
		got, fits := n.scaled(int(seconds))
		if parsed && fits && strconv.FormatInt(got, 10) != exactMicroseconds(text) {
			t.Fatalf("%s s became %d µs", text, got)
		}
	})
}

func FuzzParseSize(f *testing.F) {
	f.Add("640x480")
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := ParseSize(text); err == nil && must(ParseSize(size.String())) != size {
			t.Errorf("%q does not survive printing", text)
		}
	})
}
