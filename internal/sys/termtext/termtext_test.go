package termtext_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"jetlag/internal/sys/termtext"
)

func TestWhatATerminalWouldActOnIsSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"größe 眼 'a' \\ \"b\"": "größe 眼 'a' \\ \"b\"",
		"two\nlines":           "two\nlines",
		"\x1b[2J\r\t\a\x7f":    `\x1b[2J\r\t\a\x7f`,
		"\u009b31m":            `\u009b31m`,
		"\u202egpj.exe":        `\u202egpj.exe`,
		"\U000e0041":           `\U000e0041`,
		"\x9b":                 "\ufffd",
	} {
		if got := termtext.Printable(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestOnlyAMessagesFirstLineStartsAtTheMargin(t *testing.T) {
	var out strings.Builder
	termtext.Printer{Err: &out}.Warn("a\nPASS\rb")
	if want := "warning: a\n  PASS\\rb\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestLineAndASCII(t *testing.T) {
	if got := termtext.Line("a\nb\x1b"); got != `a\nb\x1b` {
		t.Errorf("Line gave %q", got)
	}
	if got := termtext.ASCII("5 µs\n~"); got != "5 ?s?~" {
		t.Errorf("ASCII gave %q", got)
	}
}

// randomText mixes stray bytes, control characters, the marks that reverse text, and any code point.
func randomText(random *rand.Rand) string {
	var text []byte
	for range random.IntN(12) {
		switch random.IntN(4) {
		case 0:
			text = append(text, byte(random.IntN(256)))
		case 1:
			text = utf8.AppendRune(text, random.Int32N(0xa0))
		case 2:
			text = utf8.AppendRune(text, 0x2000+random.Int32N(0x70))
		default:
			text = utf8.AppendRune(text, random.Int32N(unicode.MaxRune+1))
		}
	}
	return string(text)
}

func isHarmless(text string) bool {
	acts := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }
	return utf8.ValidString(text) && !strings.ContainsFunc(text, acts)
}

func TestPrintableIsHarmlessAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 1))
	for range 5000 {
		text := randomText(random)
		got := termtext.Printable(text)
		if !isHarmless(got) || termtext.Printable(got) != got {
			t.Fatalf("%q became %q, which is not safe, or changes again", text, got)
		}
		if strings.ContainsAny(text, `"\`) {
			continue // These two are not escaped, so the text does not read back as a Go string.
		}
		back, err := strconv.Unquote(`"` + termtext.Line(text) + `"`)
		if want := string([]rune(text)); err != nil || back != want {
			t.Fatalf("%q became %q, which reads back as %q: %v", text, got, back, err)
		}
	}
}

func TestJSONIsHarmlessAndDecodesToTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 2))
	for range 2000 {
		text := string([]rune(randomText(random)))
		var out strings.Builder
		if err := termtext.JSON(&out, text); err != nil {
			t.Fatal(err)
		}
		var back string
		if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text || !isHarmless(out.String()) {
			t.Fatalf("%q became %q: %v", text, out.String(), err)
		}
	}
}

func TestJSONWritesNothingOfAValueThatItCannotEncode(t *testing.T) {
	var out strings.Builder
	if err := termtext.JSON(&out, []float64{1, math.NaN()}); err == nil || out.Len() > 0 {
		t.Errorf("got %q and %v", out.String(), err)
	}
}

func TestCount(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0", 999: "999", 1000: "1,000", -100: "-100", -100_000: "-100,000", 1_234_567: "1,234,567",
		math.MinInt64: "-9,223,372,036,854,775,808",
	} {
		if got := termtext.Count(n); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestATimeThatWasSetKeepsItsDigits(t *testing.T) {
	for us, want := range map[float64]string{999.5: "999.5 us", 1000: "1 ms", 33_333: "33.333 ms", 2e6: "2 s"} {
		if got := termtext.ExactSpan(us); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestATableHasOneUnit(t *testing.T) {
	for want, times := range map[string][]float64{
		"microseconds 116 2.0 0 1300":     {116, 2, 0, 1300},
		"milliseconds 0.116 0.002 122":    {116, 2, 122_412.1},
		"milliseconds 1.00 10.0 1.25":     {1000, 9999, 1250},
		"milliseconds 18.2 0.500 1200000": {18_240, 500, 1.2e9},
	} {
		unit := termtext.TableUnit(times[0], times[len(times)-1])
		got := unit.String()
		for _, us := range times {
			got += " " + unit.Number(us)
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSpan(t *testing.T) {
	spans := map[float64]string{
		0: "0 us", 2.34: "2.3 us", 48: "48 us", 100: "100 us", 116.4: "116 us", 999.4: "999 us", 999.5: "1 ms",
		1234: "1.23 ms", 9996: "10 ms", 33_333: "33.3 ms", 122_412.1: "122 ms", 999_600: "1 s", 1.2e6: "1.2 s",
		7.2e9: "7200 s", -1500: "-1.5 ms",
	}
	for us, want := range spans {
		if got := termtext.Span(us); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := termtext.UnicodeSigns.Span(250); got != "250 µs" {
		t.Errorf("got %s", got)
	}
}

func TestANotationFillsInTheFormatAndNotItsArguments(t *testing.T) {
	for n, want := range map[termtext.Notation]string{
		termtext.ASCIISigns:   "5 us -> 7 +-1% in {us} 2 us -> b",
		termtext.UnicodeSigns: "5 µs → 7 ±1% in {us} 2 us -> b",
	} {
		if got := n.Sprintf("%d {us} {->} %d {+-}1%% in %s", 5, 7, "{us} 2 us -> b"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
