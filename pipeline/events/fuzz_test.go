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
	f.Add(bigEndian(v2eHeader, 0x000efcff, 5))
	fuzzFormats(f, "davis")
}

func FuzzAEDAT4(f *testing.F) { fuzzFormats(f, "aedat4") }

func FuzzNPY(f *testing.F) {
	f.Add(npy("'<f8'", "True", "(2, 4)", []float64{0.5, 0.75, 9, 8, 7, 6, 1, -1}))
	fuzzFormats(f, "npy")
}

// The fuzzer cannot keep an archive's checksums right, so it varies the arrays and they are packed afresh.
func FuzzNPZ(f *testing.F) {
	list := npy("'<i2'", "False", "(2,)", []int16{0, 1})
	f.Add(list, list, "width")
	f.Add(zipped(f, map[string][]byte{"events.npy": encodeNPY([]Event{{}})}), encodeNPY([]Event{{}}), "events")
	f.Fuzz(func(t *testing.T, first, second []byte, name string) {
		name = name[:min(len(name), 100)] + ".npy"
		checkPromises(t, first, Options{})
		checkPromises(t, zipped(t, map[string][]byte{name: second}), Options{})
		arrays := map[string][]byte{"t.npy": first, "x.npy": list, "y.npy": list, "p.npy": list}
		arrays[name] = second
		checkPromises(t, zipped(t, arrays), Options{})
	})
}

func FuzzCompressed(f *testing.F) {
	data := encodeEVT3([]Event{{T: 1}, {T: 2}})
	f.Add(gzipped(data))
	f.Add(compress(3, data))
	f.Fuzz(func(t *testing.T, data []byte) { checkPromises(t, data, Options{}) })
}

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
