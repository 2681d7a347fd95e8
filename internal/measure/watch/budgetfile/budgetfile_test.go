package budgetfile_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"jetlag/internal/measure/watch/budgetfile"
	"jetlag/internal/record"
)

// golden is a file of version 1. Users have such files: never change it.
const golden = "testdata/version1.toml"

var inGolden = &record.Budgets{
	MaxMiss: new(0.1),
	Series: []record.SeriesBudget{
		{Name: "detector", Line: 5, PeriodUS: 33_300, BudgetUS: 25_000},
		{Name: "/arm/*", Line: 18, PeriodUS: 500, BudgetUS: 500, Frame: "nvtx:step", Optional: true, MaxMiss: new(2.0)},
	},
	Chains: []record.ChainBudget{
		{Name: "camera-to-command", Line: 12, From: "/camera/image_raw", To: "/cmd_vel", BudgetUS: 80_000},
		{
			Name: "grasp", Line: 25, From: "nvtx:capture", To: "nvtx:command", BudgetUS: 1.5e6,
			Optional: true, MaxMiss: new(5.0),
		},
	},
}

func goldenText(t testing.TB) string {
	text, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func read(text string) (*record.Budgets, error) { return budgetfile.Read(strings.NewReader(text)) }

func TestVersion1IsReadHoweverItWasSavedOrTyped(t *testing.T) {
	text := goldenText(t)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, variant := range map[string]string{
		"as it is":       text,
		"on Windows":     "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"by PowerShell":  utf16,
		"in Latin-1":     strings.Replace(text, "robot", "r\xf6bot", 1),
		"indented":       strings.ReplaceAll(text, "\n", " \n\t"),
		"as reports are": strings.NewReplacer(`ms"`, ` ms"`, `us"`, "\u00a0µs\"", "0.1 ", `"0.1 %"`).Replace(text),
	} {
		if got, err := read(variant); err != nil || !reflect.DeepEqual(got, inGolden) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestEntriesMayBeInlineTables(t *testing.T) {
	got, err := read("pipeline = [\n{name = 'a', budget = '1s'},\n\n{name = 'b', budget = '2s'},\n]")
	want := []record.SeriesBudget{{Name: "a", Line: 2, BudgetUS: 1e6}, {Name: "b", Line: 4, BudgetUS: 2e6}}
	if err != nil || !reflect.DeepEqual(got.Series, want) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestAMistakeIsNamedWithItsLineAndItsFix(t *testing.T) {
	const series = "[[pipeline]]\nname = 'a'\n"
	const chain = "[[chain]]\nname = 'c'\nbudget = '1s'\n"
	const whole = chain + "from = '/a'\nto = '/b'\n"
	var many string
	for i := range record.MaxChains + 1 {
		many += fmt.Sprintf("[[chain]]\nname = 'c%d'\nbudget = '1s'\nfrom = '/a'\nto = '/b%[1]d'\n", i)
	}
	for _, c := range []struct{ text, says string }{
		{"", "no [[pipeline]] and no [[chain]]; jetlag budgets RUN drafts"},
		{"version = 2\n[[frame]]", "has version 2, and this jetlag reads version 1"},
		{"\nbudget = '1s'", `line 2: the top of the file takes no "budget": choose from version`},
		{"\n[[pipelines]]", `line 2: the top of the file takes no "pipelines"`},
		{"\n[pipeline]\nname = 'a'", "line 2: begin each pipeline with a line [[pipeline]]"},
		{"chain = [1]", "line 1: begin each chain with a line [[chain]]"},
		{"\n" + series, "line 2: this [[pipeline]] has no budget"},
		{"[[pipeline]]\nbudget = '1s'", "line 1: this [[pipeline]] has no name"},
		{"[[pipeline]]\nname = 7", `line 2: name needs a text in quotes, like name = "detector"`},
		{series + "Budget = '1s'", `line 3: a [[pipeline]] takes no "Budget": choose from name, period`},
		{series + "budget = 25ms", `like budget = "25ms"`},
		{series + "budget = 25", `line 3: budget "25" is no time above zero: give one with its unit`},
		{series + "budget = '33,3ms'", `line 3: budget "33,3ms" is no time`},
		{series + "budget = '1 5ms'", `line 3: budget "1 5ms" is no time`},
		{series + "period = '0s'", `line 3: period "0s" is no time above zero`},
		{series + "frame = 'nvtx'", `line 3: frame "nvtx" is none of auto, auto:gpu, nvtx:NAME`},
		{series + "optional = 'yes'", "line 3: write optional = true or optional = false"},
		{series + "max_miss = nan", `line 3: max_miss "NaN" is no percentage`},
		{series + "max_miss = 101\nbudget = 1", `line 3: max_miss "101" is no percentage from 0 to 100`},
		{strings.Repeat(series+"period='1s'\n", 2), `line 5: the pipeline "a" is on line 1 too`},
		{chain + "to = '/b'", "line 1: this [[chain]] has no start"},
		{chain + "from = '/a'", "line 1: this [[chain]] has no end"},
		{chain + "from = 'a'", `line 4: from "a" is no topic and no NVTX name: write it in full`},
		{chain + "from = '/a'\nto = '/a'", "line 5: the chain ends where it starts"},
		{whole + "period = '1s'", `line 6: a [[chain]] takes no "period"`},
		{whole + whole, `line 7: the chain "c" is on line 1 too`},
		{whole + strings.Replace(whole, "'c'", "'d'", 1), "line 10: the chain on line 1 has the same from and to"},
		{many, "line 322: a file has at most 64 of [[chain]]"},
		{"[[pipeline]]\nname = '" + strings.Repeat("x", 257) + "'", "line 2: name is over 256 bytes"},
	} {
		if _, err := read(c.text); !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("%.80q: %v, want %s", c.text, err, c.says)
		}
	}
}

func TestEntriesComeBackWhateverTheOrderOfTheirLines(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 1))
	for range 200 {
		var lines []string
		want := new(record.Budgets)
		for i := range 1 + random.IntN(6) {
			for range random.IntN(3) {
				lines = append(lines, "# [[pipeline]]")
			}
			name := fmt.Sprint("n", i)
			us := 1 + random.IntN(1e6)
			keys := []string{"name = '" + name + "'", fmt.Sprintf("budget = '%d.%03dms'", us/1000, us%1000)}
			line := len(lines) + 1
			if random.IntN(2) == 0 {
				lines = append(lines, "[[pipeline]]")
				want.Series = append(want.Series, record.SeriesBudget{Name: name, Line: line, BudgetUS: float64(us)})
			} else {
				lines = append(lines, "[[chain]]")
				keys = append(keys, "from = '/in'", "to = '/"+name+"'")
				entry := record.ChainBudget{Name: name, Line: line, From: "/in", To: "/" + name, BudgetUS: float64(us)}
				want.Chains = append(want.Chains, entry)
			}
			for _, k := range random.Perm(len(keys)) {
				lines = append(lines, keys[k])
			}
		}
		text := strings.Join(lines, "\n")
		if got, err := read(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\ngave %+v, %v", text, got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(goldenText(f))
	f.Add("pipeline = [{name = 'a', period = '1s'}, [[{a.b = {}}]]]\n[[chain.x]]")
	namesAPlace := regexp.MustCompile(`line \d+|version|KiB|it has no|toml:`)
	f.Fuzz(func(t *testing.T, text string) {
		budgets, err := read(text)
		if err != nil && !namesAPlace.MatchString(err.Error()) {
			t.Fatal(err)
		}
		if err == nil && budgets.Shortest() <= 0 {
			t.Fatalf("an entry has no budget: %+v", budgets)
		}
	})
}
