package events

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func utf16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	return must(unicode.UTF16(order, bom).NewEncoder().String(text))
}

// spellings all hold the same three events.
var spellings = map[string]string{
	"spaces":      "0.000000 10 20 1\n0.015000 300 7 0\n2.000000 5 6 1\n",
	"aligned":     "  0      10\t20  1 \n  0.015 300\t 7 -1\n  2       5\t 6 +1\n",
	"float noise": "0.000000001 10 20 1\n0.014999999000001 300 7 0\n2.0000004999 5 6 1\n",
	"numpy savetxt": "# t, x, y, p\n0.0e+00 1.0e+01 2.0e+01 1.0e+00\n" +
		"1.5e-02 3.0e+02 7.0e+00 0.0e+00\n2.0E+00 5.0e+00 6.0e+00 1.0e+00\n",
	"t,x,y,p":           "0,10,20,1\n15000,300,7,0\n2000000,5,6,1\n",
	"x,y,p,t":           "10,20,1,0\n300,7,0,15000\n5,6,1,2000000\n",
	"x,y,t,p":           "10,20,0,1\n300,7,15000,0\n5,6,2000000,1\n",
	"CR":                "0,10,20,1\r15000,300,7,0\r2000000,5,6,1\r",
	"no final line end": "0 10 20 1\n0.015 300 7 0\n2 5 6 1",
	"Excel, German": "\ufeffsep=;\r\nMessung 3;;;\r\n;;;\r\nT;X;Y;P\r\n" +
		"0;10;20;1\r\n0,015;300;7;0\r\n2;5;6;1\r\n;;;\r\n",
	"decimal commas": "0 10 20 1\n0,015 300 7 0\n2 5 6 1\n",
	"quoted": "\"t\",\"x\",\"y\",\"p\"\n\"0\",\"10\",\"20\",\"1\"\n" +
		"\"0,015\",\"300\",\"7\",\"0\"\n\"2\",\"5\",\"6\",\"1\"\n",
	"pandas": ",Polarity,Y,X,timestamp_us,note\n0,True,20,10,0,\"a, b\"\n" +
		"1,False,7,300,15000,\n2,True,6,5,2000000,#3\n",
	"unit in brackets":  "t [ms] x y p\n0 10 20 1\n15 300 7 0\n2000 5 6 1\n",
	"unit t_s":          "t_s,x,y,p\n0,10,20,1\n.015,300,7,0\n2,5,6,1\n",
	"ts is no unit":     "ts,x,y,pol\n0,10,20,1\n15000,300,7,0\n2000000,5,6,1\n",
	"nanoseconds":       "timestampNs\tx (px)\ty (px)\ton\n0\t10\t20\t1\n15000499\t300\t7\t0\n1999999500\t5\t6\t1\n",
	"Windows-1252 µs":   "Time (\xb5s);x;y;p\n0,0;10;20;1\n15000,2;300;7;0\n2000000,0;5;6;1\n",
	"row of units":      "t,x,y,p\nms,px,px,\n0,10,20,1\n15,300,7,0\n2000,5,6,1\n",
	"unit in a comment": "# Time unit: ms\n# Each line: y x t p\n20 10 0 1\n7 300 15 0\n6 5 2000 1\n",
	"other units":       "Exposure,10,ms\n# gap: 5, unit: ms\nx,y,t,p\n10,20,0,1\n300,7,15000,0\n5,6,2000000,1\n",
	"comments": "My first event recording\n\n% by me\n0 10 20 1 # first\n" +
		"// pause\n0.015 300 7 \u22121\n---\n2 5 6 1\n",
	"RAW header kept": "% evt 3.0\n% end\n10,20,1,0\n300,7,0,15000\n5,6,1,2000000\n",
	"UTF-16": utf16("t\tx\ty\tp\r\n0\t10\t20\t1\r\n15000\t300\t7\t0\r\n2000000\t5\t6\t1\r\n",
		unicode.LittleEndian, unicode.UseBOM),
	"UTF-16, joined": utf16("0,10,20,1\n", unicode.BigEndian, unicode.UseBOM) +
		utf16("15000,300,7,0\n2000000,5,6,1\n", unicode.BigEndian, unicode.UseBOM),
	"UTF-8, joined": "\ufeff0,10,20,1\n\ufeff15000,300,7,0\n2000000,5,6,1\n",
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	for name, text := range spellings {
		t.Run(name, func(t *testing.T) {
			summary := wantEvents(t, []byte(text), Options{},
				Event{0, 10, 20, true}, Event{15000, 300, 7, false}, Event{2000000, 5, 6, true})
			wantWarning(t, summary, "")
		})
	}
}

func TestUTF16WithoutAMarkIsRefusedByName(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		text := utf16("0,10,20,1\n15000,300,7,0\n2000000,5,6,1\n", order, unicode.IgnoreBOM)
		wantError(t, []byte(text), Options{}, "UTF-16 text without a byte order mark", "save it as UTF-8")
	}
}

// A unit that is not understood here would leave the time to be read in another one, without a word.
func TestSignsBeyondASCIIInAHeader(t *testing.T) {
	for header, want := range map[string]int64{
		"# time unit: \xb5s\nt,x,y,p\n":                     1500,
		"# TIME UNIT: \xb5S\nt,x,y,p\n":                     1500,
		"# TIME UNIT: \u039cS\nt,x,y,p\n":                   1500,
		"t,x,y,p\n\xb5s,px,px,\n":                           1500,
		"t,x,y,p\nms\xa0,px,px,\n":                          1500_250,
		"time\xa0s,x\xa0,y,p\n":                             1500_250_000,
		"# time unit:\u00a0ms\nt,x,y,p\n":                   1500_250,
		strings.Repeat("# note\n", 1000) + "t [µs],x,y,p\n": 1500,
	} {
		wantEvents(t, []byte(header+"1500.25,1,2,1\n"), Options{}, Event{want, 1, 2, true})
	}
	// In UTF-8, the Cyrillic letter ends in the byte that Windows-1252 has for micro.
	for _, remark := range []string{"# Resolution: 64\xd748\n", "# Resolution (\u0435): 64×48\n"} {
		summary := wantEvents(t, []byte(remark+"t,x,y,p\n5,1,2,1\n"), Options{}, Event{5, 1, 2, true})
		if summary.Width != 64 || summary.Height != 48 {
			t.Errorf("%q gave the size %dx%d", remark, summary.Width, summary.Height)
		}
	}
}

func TestTextFlagsSettleWhatIsOpen(t *testing.T) {
	want := Event{3000, 1, 2, true}
	wantEvents(t, []byte("9,1,2,1,3\n"), Options{Columns: "_, P,y,x,t", TimeUnit: "ms"}, want)
	wantEvents(t, []byte("Zeit [ms] x y p\n3 1 2 1\n"), Options{Columns: "t,x,y,p"}, want)
	wantEvents(t, []byte("t_s,x,y,p\n3000,1,2,1\n"), Options{TimeUnit: "us"}, want)
	wantWarning(t, wantEvents(t, []byte("t,x,y,p\n3000,2,1,1\n"), Options{Columns: "t,y,x,p"}, want), "overrides")

	row := []byte("3000,1,2,1\n")
	wantError(t, row, Options{Columns: "t,x,y"}, "--columns", "no polarity")
	wantError(t, row, Options{Columns: "t,x,x,y,p"}, "--columns", "2 x columns")
	wantError(t, row, Options{Columns: "_,t,x,y,p"}, "line 1", "5 columns")
	wantError(t, row, Options{Columns: "t,x,y,p", TimeUnit: "min"}, `--time-unit "min"`)
	wantError(t, []byte("t,x,y,p\n\"12,345\",1,2,1\n"), Options{TimeUnit: "us"}, "line 2", "thousands")
}

func timesIn(unit string, times ...string) []byte {
	return []byte("t [" + unit + "];x;y;p\n" + strings.Join(times, ";1;2;1\n") + ";1;2;1\n")
}

func TestThousandsSeparatorsAreRefusedWhereTheyCanBeTold(t *testing.T) {
	for _, unit := range []string{"ms", "s"} {
		wantError(t, timesIn(unit, "987", "1,013"), Options{}, "line 3", `"1,013"`, "save the file without them")
		wantError(t, timesIn(unit, "0", "13", "5.013"), Options{}, "line 4", `"5.013"`, "thousands")
		wantError(t, timesIn(unit, "999,999", "12,345,678"), Options{}, "line 3", `"12,345,678"`, "thousands")
		late := append(slices.Repeat([]string{"999"}, maxSampleRows), "1.000")
		wantError(t, timesIn(unit, late...), Options{}, "line 20002", `"1.000"`, "thousands")
	}
}

func TestDecimalsThatLookLikeThousandsLoad(t *testing.T) {
	for times, warning := range map[string]string{
		"1,013 5,013 987,000": "",
		"0,987 1 1,013":       "",
		"0 5,013 5,020":       `line 3: the time "5,013" is read with decimals`,
		"2 1.999 2.001":       "if those are thousands separators",
	} {
		written := strings.Fields(times)
		events, summary, err := decodeBytes(timesIn("ms", written...), Options{})
		check(t, err)
		want := must(time.ParseDuration(strings.ReplaceAll(written[2], ",", ".") + "ms"))
		if len(events) != 3 || !slices.Contains(events, Event{want.Microseconds(), 1, 2, true}) {
			t.Errorf("%s: got %v", times, events)
		}
		said := strings.Join(summary.Warnings, "\n")
		if !strings.Contains(said, warning) || warning == "" && strings.Contains(said, "thousands") {
			t.Errorf("%s: the warnings are %q", times, said)
		}
	}
	// The last time shows that the fall is a reset of the clock.
	_, summary, err := decodeBytes(timesIn("ms", "987", "1,013", "1,02"), Options{})
	check(t, err)
	wantWarning(t, summary, "the clock was reset")
}

func numberedRows(n int, format string) string {
	var rows strings.Builder
	for i := range n {
		fmt.Fprintf(&rows, format, 5000+i)
	}
	return rows.String()
}

func TestTextFaultsNameLineAndFix(t *testing.T) {
	const names = "t,x,y,p\n"
	for _, tc := range []struct{ text, line, fix string }{
		{"1,2,1,1\n2,3,0,1\n", "line 1", "--columns t,x,y,p or --columns x,y,p,t"},
		{"1,5000,2,3\n", "line 1", "--columns"},
		{"0,5000,2,3,1\n", "line 1", "--columns"},
		{"Zeit,Zeile,Spalte,Vorzeichen\n5000,2,3,1\n", "line 1", "--columns"},
		{"Zeit [ms] x y p\n5000 2 3 1\n", "line 1", "--columns"},
		{"t,time,x,y,p\n1,2,3,4,1\n", "line 1", "2 time columns"},
		{"t,x,y\n1,2,3\n", "line 1", "no polarity column"},
		{names + "1.0,2,3,1\n2.0,2,3,1\n", "line 2", "--time-unit"},
		{"t;x;y;p\n12.345;2;3;1\n", "line 2", "--time-unit"},
		{names + "1633953690975950123,2,3,1\n", "line 2", "--time-unit"},
		{names + "1633953690975950.5,2,3,1\n", "line 2", "--time-unit"},
		{names + numberedRows(9, "%d,2,3,1\n") + "5009.5,2,3,1\n", "line 11", "--time-unit"},
		{names + numberedRows(maxSampleRows, "%d,2,3,1\n") + "30000.5,2,3,1\n", "line 20002", "--time-unit"},
		{"NaN,2,3,1\n5000,2,3,1\n", "line 1", `"NaN"`},
		{names + "1,2,3,1\n#N/A,2,3,1\n", "line 3", `"#N/A"`},
		{names + "1,2,3,1\n2,,3,1\n", "line 3", `x is ""`},
		{names + "1,2,3,1\r\n\r\n2,2,-3,1\r\n", "line 4", "less than 0"},
		{names + "1,2.5,3,1\n", "line 2", "whole number"},
		{names + "1,65538,3,1\n", "line 2", "--size"},
		{names + "1,2,3,2\n", "line 2", "polarity"},
		{names + "0,5,2,1,1\n", "line 2", "4 columns, not 5"},
		{names + "1,2,3,1\n\x1b[2J\xff,2,3,1\n", "line 3", `"\x1b[2J\xff"`},
		{names + "1,2,3,1\n" + strings.Repeat("1", 70_000), "line 3", "64 KiB"},
		{"%geometry:4,4\n" + names + "1,4,3,1\n", "line 3", "--size"},
		{strings.Repeat("# "+strings.Repeat("x", 60_000)+"\n", 3) + "5000,2,3,1\n", "first 128 KiB", "a row needs"},
		{names, "no events", "a row needs"},
	} {
		wantError(t, []byte(tc.text), Options{}, tc.line, tc.fix)
	}
}

func TestDoubtfulTextIsReadWithAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"1 2 3 1\n2 3 4 0\n":                 "--columns",
		numberedRows(20, "%d.0,2,3,1\n"):     "read as microseconds",
		numberedRows(20, "%d.25,2,3,1\n"):    "read as seconds",
		numberedRows(20, "7%03d000,2,3,1\n"): "as nanoseconds would",
	} {
		_, summary, err := decodeBytes([]byte(text), Options{})
		check(t, err)
		wantWarning(t, summary, want)
	}
}

func TestLastLineWithoutLineEnd(t *testing.T) {
	const timeLast = "x,y,p,t\n1,2,1,9000\n1,2,1,9010\n"
	const yLast = "%geometry:640,480\nt,p,x,y\n1,1,1,1\n2,1,1,1\n"
	for text, complete := range map[string]bool{
		timeLast + "1,2,1,9020":                      true,
		timeLast + "1,2,1,1002":                      false,
		timeLast + "1,2,1,":                          false,
		timeLast + `1,2,1,"9020`:                     false,
		"x,y,p,t\n1,2,1,0\n1,2,1,100\n1,2,1,100":     false,
		"x,y,p,t\n1,2,1,0.10\n1,2,1,0.20\n1,2,1,0.3": false,
		"x,y,p,t\n1,2,1,0.1\n1,2,1,0.2\n1,2,1,0.3":   true,
		"t,x,y,p\n0,1,2,1\n0,1,2,1\n0.5,1,2,1":       true,
		yLast + "3,1,1,48":                           true,
		yLast + "3,1,1,47":                           false,
	} {
		got, summary, err := decodeBytes([]byte(text), Options{})
		check(t, err)
		if (len(got) == 3) != complete || (len(summary.Warnings) == 0) != complete {
			t.Errorf("%q: got %v and warnings %q", text, got, summary.Warnings)
		}
	}
}

// exactMicroseconds rounds seconds with arbitrary precision.
func exactMicroseconds(seconds string) string {
	r, _ := new(big.Rat).SetString(seconds)
	whole, _ := new(big.Int).SetString(r.Mul(r, big.NewRat(1e6, 1)).FloatString(0), 10)
	return whole.String()
}

func TestSecondsRoundExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	inputs := []string{"1633953690.9759505", "1633953690.97595049999999999999", "-0.0000005", "5e-7", "4.9e-7", "1e-30"}
	for range 5000 {
		whole := rng.Int64N(2e9) >> rng.IntN(31)
		fraction := fmt.Sprintf("%d%d", rng.Uint32(), rng.Uint32()>>rng.IntN(32))
		inputs = append(inputs, fmt.Sprintf("%d.%se%d", whole, fraction, -rng.IntN(4)))
	}
	for _, input := range inputs {
		n, parsed := parseNumber([]byte(input))
		got, fits := n.scaled(int(seconds))
		if want := exactMicroseconds(input); !parsed || !fits || fmt.Sprint(got) != want {
			t.Fatalf("%s s became %d µs, want %s", input, got, want)
		}
	}
}
