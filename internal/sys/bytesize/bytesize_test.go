package bytesize

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]int64{
		"20000": 20_000, "20k": 20_000, " 1.5 MB ": 1_500_000, "2GiB": 2 << 30, "2TB": 2e12, "4.1kB": 4100, "7B": 7,
		"": 0, "k": 0, "-1k": 0, "1e3": 0, "1,5M": 0, "1iB": 0, "20 000": 0, "99999TB": 0, strings.Repeat("9", 400): 0,
	} {
		if got := Parse(text); got != want {
			t.Errorf("%.20q is %d, want %d", text, got, want)
		}
	}
}
