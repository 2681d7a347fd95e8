package tegra

import (
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"testing"
	"testing/quick"
)

func check(t *testing.T, property any) {
	t.Helper()
	if err := quick.Check(property, &quick.Config{MaxCount: 500, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

// fromWindows is text as an editor on Windows saves it.
func fromWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestParseHertz(t *testing.T) {
	for text, want := range map[string]Hertz{
		"852MHz": 852e6, "852mhz": 852e6, "1.3 GHz": 1300e6, "852000000Hz": 852e6, "852000kHz": 852e6,
		"1.3005GHz": 1300.5e6, "1032.75MHz": 1032.75e6, "4.266GHz": 4266e6, "0852MHz": 852e6,
		"\ufeff76.8MHz\r\n": 76.8e6,
		"2133":              2133e6, "12.75": 12.75e6, "0852": 852e6, "852000000": 852e6, "4266000000": 4266e6,
	} {
		if got, err := ParseHertz(text); got != want || err != nil {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
	for fix, texts := range map[string][]string{
		"needs a unit": {"1.3", "2", "0", "852000", "2601000", "85200000000"},
		"like 852MHz":  {"", "max", "-852MHz", "0MHz", "1e9", "1,3GHz", "0x10MHz", "852M", "0.5Hz", "9999999999999GHz"},
	} {
		for _, text := range texts {
			if got, err := ParseHertz(text); err == nil || !strings.Contains(err.Error(), fix) {
				t.Errorf("%q is %d, %v; want an error with %q", text, got, err, fix)
			}
		}
	}
}

func TestHertzCanBeTypedBack(t *testing.T) {
	for rate, want := range map[Hertz]string{
		0: "0MHz", 100e6: "100MHz", 76.8e6: "76.8MHz", 1300500001: "1300.500001MHz",
	} {
		if rate.String() != want {
			t.Errorf("%d prints as %s, want %s", rate, rate, want)
		}
	}
	check(t, func(bits uint64, shift uint8) bool {
		rate := max(1, Hertz(bits>>(1+shift%63)))
		back, err := ParseHertz(rate.String())
		return back == rate && err == nil
	})
}

func TestTablesAreSortedInAnyUnit(t *testing.T) {
	check(t, func(counts []uint32) bool {
		var want []Hertz
		var text string
		for _, count := range counts {
			want = append(want, Hertz(count%50+1)*1000)
			text += fmt.Sprint(count%50+1, " ")
		}
		slices.Sort(want)
		want = slices.Compact(want)
		return slices.Equal(parseSteps(text+"0\n", kilohertz), want) &&
			slices.Equal(parseSteps(fromWindows(text+"(kHz)\n"), hertz), want) &&
			parseSteps(text+"(MHz)", hertz) == nil
	})
}

func TestReleaseFile(t *testing.T) {
	check(t, func(major, minor, patch uint8) bool {
		text := fmt.Sprintf("# R%d (release), REVISION: %d.%d, GCID: 1, BOARD: t186ref\n# KERNEL_VARIANT: oot\n",
			major, minor, patch)
		plain, _ := parseRelease(text)
		edited, _ := parseRelease(fromWindows(text))
		return plain == fmt.Sprintf("%d.%d.%d", major, minor, patch) && edited == plain
	})
	if l4t, jetPack := parseRelease("# R99 (release), REVISION: 1.0"); l4t != "99.1.0" || jetPack != "" {
		t.Errorf("a future release is L4T %q, JetPack %q", l4t, jetPack)
	}
}

const confLayout = `<PARAM TYPE=CLOCK NAME=CPU_X >
FREQ_TABLE /table
MAX_FREQ /sys/devices/system/cpu/cpu%d/cpufreq/scaling_max_freq

# < POWER_MODEL ID=7 NAME=OLD >
< POWER_MODEL ID=70 NAME=BEFORE >
GPU MAX_FREQ 1
< POWER_MODEL ID=7 NAME=15W > # the default
CPU_ONLINE CORE_0 1
CPU_X	MIN_FREQ  %d
#GPU MAX_FREQ 2
GPU MAX_FREQ %d # a note
GPU MIN_FREQ fast
< PM_CONFIG DEFAULT=7 >
GPU MAX_FREQ 3
`

func TestConfGivesOnlyTheModeAskedFor(t *testing.T) {
	check(t, func(core uint8, floor, limit int64, edited bool) bool {
		conf := fmt.Sprintf(confLayout, core, floor, limit)
		if edited {
			conf = fromWindows(conf)
		}
		modes := parseModes(conf)
		mode := modes[slices.IndexFunc(modes, func(m *modeBlock) bool { return m.id == 7 })]
		return mode.name == "15W" && slices.Equal(mode.bounds, []bound{
			{parameter: parameter{name: "CPU_X", isCPU: true, core: int(core), hasTable: true}, value: floor},
			{parameter: parameter{name: "GPU"}, upper: true, value: limit},
		})
	})
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{
		"1.3 GHz", "2133", "72000 108000 (kHz)", "# R35 (release), REVISION: 1.0",
		fmt.Sprintf(confLayout, 4, 0, -1), "<>\n<",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rate, err := ParseHertz(text); err == nil {
			if back, err := ParseHertz(rate.String()); back != rate || rate <= 0 {
				t.Errorf("%d came back as %d, %v", rate, back, err)
			}
		}
		if steps := parseSteps(text, kilohertz); !slices.IsSorted(steps) || len(steps) > 0 && steps[0] <= 0 {
			t.Errorf("steps are %v", steps)
		}
		if l4t, jetPack := parseRelease(text); l4t == "" && jetPack != "" {
			t.Errorf("JetPack %s has no L4T", jetPack)
		}
		k := &Knob{Kind: GPUClock, Lowest: 306e6, Highest: 1020e6, Steps: []Hertz{306e6, 1020e6}, cores: []int{4}}
		var bounds []bound
		for _, mode := range parseModes(text) {
			bounds = append(bounds, mode.bounds...)
		}
		for _, bound := range bounds {
			if rate := bound.on(k); rate != 0 && (rate < k.Lowest || rate > k.Highest) {
				t.Errorf("%+v gives %s, outside the hardware's range", bound, rate)
			}
		}
	})
}
