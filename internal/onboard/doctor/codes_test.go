package doctor

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestCodesAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string][]int{
		"41":                          {41},
		"41-70":                       {41, 70},
		"41 \u2013 70.":               {41, 70},
		"41, 70 and 41":               {41, 70},
		"4170":                        {41, 70},
		"#41-7O":                      {41, 70},
		"Code: 41-70":                 {41, 70},
		"code41":                      {41},
		"robot-7, boot 2: code 41-70": {41, 70},
		"barcode-12, boot 2: code 0, nothing wrong was found": {0},
		"code-12, boot 20: code 41":                           {41},
		"FAIL 41   The supply fell to 4.60 V, 0 s before":     {41},
		"warn 70 note 83":                                     {70, 83},
		"run-41.jetlag":                                       nil,
		"putty.log":                                           nil,
		"":                                                    nil,
	} {
		if got := parseCodes(typed); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", typed, got, want)
		}
	}
	if _, err := Explain("41-99"); err == nil || !strings.Contains(err.Error(), "no code 99") {
		t.Errorf("got %v", err)
	}
}

func TestAnyFirstLineCanBePasted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		r := &Report{Host: fmt.Sprint("bot-", random.IntN(100)), Recorded: &Recorded{Boot: random.IntN(100)}}
		var want []int
		for _, at := range random.Perm(len(explanations) - 1)[:1+random.IntN(6)] {
			want = append(want, explanations[at+1].Code)
			r.Findings = append(r.Findings, Finding{Code: explanations[at+1].Code})
		}
		if got := parseCodes(r.heading()); !slices.Equal(got, want) {
			t.Errorf("%q: got %v", r.heading(), got)
		}
	}
}

func FuzzCodes(f *testing.F) {
	for _, e := range explanations {
		f.Add(fmt.Sprint("code ", e.Code))
	}
	narrowASCII := regexp.MustCompile(`^([ -~]{0,79}\n)+$`)
	f.Fuzz(func(t *testing.T, typed string) {
		explained, err := Explain(typed)
		if err != nil {
			return
		}
		var text strings.Builder
		if err := explained.Text(&text); err != nil || !narrowASCII.MatchString(text.String()) {
			t.Errorf("%v:\n%s", err, &text)
		}
	})
}
