package profiles_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"jetlag/profiles"
	"jetlag/tegra"
)

// Users have files like this one: never change it.
func TestFormat1StillReadsHoweverItWasSaved(t *testing.T) {
	want := profiles.Profile{
		Description: "night patrol",
		GPU:         profiles.Clock{Min: 612_000_000, Max: profiles.Highest},
		EMC:         profiles.Pin(665_600_000),
		CPU:         profiles.Pin(profiles.Lowest),
		Governor:    "performance",
		RailGating:  new(false),
		CPUIdle:     new(true),
	}
	clean := string(must(os.ReadFile("testdata/profile1.toml")))
	byHand := strings.NewReplacer(
		`"665.6MHz"`, "665.6",
		"612MHz..max", " 612 mhz .. MAX",
		"false", `"off"`,
		"version = 1", "",
	)
	for name, text := range map[string]string{
		"clean":    clean,
		"notepad":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf-16":   must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"no end":   strings.TrimSpace(clean),
		"by hand":  byHand.Replace(clean),
		"in hertz": strings.ReplaceAll(clean, `"665.6MHz"`, "665_600_000"),
	} {
		if got, err := profiles.Read(strings.NewReader(text)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
}

func TestBadProfilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "is empty",
		"\ngpu = 852MHz":                   "line 2",
		"gpu = “max”":                      "plain quotes",
		"gpu = 'max'\ngpu = 'min'":         "each setting once",
		"gpu = 'fast'":                     "gpu: \"fast\" is not a frequency",
		"gpu = 852000":                     "needs a unit",
		"gpu = -1":                         "not a frequency",
		"gpu_clock = 'max'":                "gpu_clock: unknown setting: choose from gpu",
		"'/sys/power/state' = 'mem'":       "unknown setting",
		"[gpu]\nmin = 'max'":               "no sections",
		"cpu_idle = 'maybe'":               "neither true nor false",
		"version = 2\nfan = 'max'":         "upgrade jetlag",
		strings.Repeat("# words\n", 10000): "over 64 KiB",
	} {
		_, err := profiles.Read(strings.NewReader(text))
		wantText(t, err, want)
	}
}

func TestFindKnowsTheOwnersProfiles(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, profiles.Dir, "night.toml")
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte("gpu = 'min'"), 0o600) != nil {
		t.Fatal("cannot write", path)
	}
	for _, name := range []string{"night", "Night", path} {
		p, err := profiles.Find(root, name)
		if err != nil || p.Name != "night" || p.GPU != profiles.Pin(profiles.Lowest) {
			t.Errorf("%s: %+v, %v", name, p, err)
		}
	}
	_, err := profiles.Find(root, "day")
	wantText(t, err, "choose from current, max, min, gpu-max, no-idle, night")
}

func TestProfilesSurviveSaving(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	limit := func() tegra.Hertz {
		return []tegra.Hertz{profiles.Lowest, profiles.Highest, 1 + tegra.Hertz(random.Int64N(5e9))}[random.IntN(3)]
	}
	clock := func() profiles.Clock {
		return []profiles.Clock{{}, profiles.Pin(limit()), {Min: limit(), Max: limit()}}[random.IntN(3)]
	}
	for range 500 {
		p := profiles.Profile{
			Description: []string{"", "a 'b' \"c\"\n\x1b"}[random.IntN(2)], GPU: clock(), EMC: clock(), CPU: clock(),
			CPUIdle: []*bool{nil, new(true), new(false)}[random.IntN(3)],
		}
		if got := must(profiles.Read(bytes.NewReader(p.TOML()))); !cmp.Equal(got, p) {
			t.Fatal(cmp.Diff(p, got))
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/profile1.toml")))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := profiles.Read(bytes.NewReader(text))
		if err != nil {
			return
		}
		if again, err := profiles.Read(bytes.NewReader(p.TOML())); err != nil || !cmp.Equal(p, again) {
			t.Errorf("%v\n%s", err, cmp.Diff(p, again))
		}
	})
}
