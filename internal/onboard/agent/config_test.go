package agent

import (
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func readGolden(t testing.TB) string {
	text, err := os.ReadFile("testdata/format1.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func meaning(t *testing.T, text string) string {
	t.Helper()
	c, err := ReadConfig(strings.NewReader(text))
	var out strings.Builder
	if err != nil || c.Text(&out) != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestTheGoldenConfigurationHoweverItIsSaved(t *testing.T) {
	const want = "board robot-7, site=north spool 64 MB, synced every 2s; sensors every 500ms " +
		"socket for the group robots " +
		"link serial:/dev/ttyTHS1?baud=921600 control allowed over the link, and undone after 1m0s of silence " +
		"programs those with the preload are recorded, with device_time off " +
		"pipeline every 10m0s: jetlag run --budget=500us --for=5s --rate=2000 --resolution=1us " +
		"budgets none textfile /run/metrics/jetlag.prom"
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := ""
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		for line := range strings.Lines(readGolden(t)) {
			line = strings.NewReplacer(
				" = ", pick(" = ", "=", "\t=  "),
				`"`, pick(`"`, "'"),
				"2000", pick("2000", `"2000"`, "2_000"),
			).Replace(strings.TrimSpace(line))
			text += pick("", "  ", "\t") + line + pick("", " ", " # why") + pick("\n", "\r\n", "\n\n")
		}
		wide := "\xff\xfe"
		for _, unit := range utf16.Encode([]rune(text)) {
			wide += string([]byte{byte(unit), byte(unit >> 8)})
		}
		if got := meaning(t, pick(text, "\ufeff"+text, wide)); got != want {
			t.Fatalf("%s\n%s", got, text)
		}
	}
}

func TestTheExampleChangesNothingUntilALineIsUncommented(t *testing.T) {
	example, err := os.ReadFile("../../../packaging/agent.toml")
	c, readErr := ReadConfig(strings.NewReader(string(example)))
	if err != nil || readErr != nil || !reflect.DeepEqual(c, Defaults()) || c.To != nil || c.Pipeline.Mode != "off" {
		t.Errorf("%+v, %v, %v", c, err, readErr)
	}
	uncommented := regexp.MustCompile(`(?m)^#([a-z\[])`).ReplaceAllString(string(example), "$1")
	if got := meaning(t, uncommented); !strings.Contains(got, "every 10m0s") {
		t.Error(got)
	}
}

func TestAValueMeansTheSameInAnySpelling(t *testing.T) {
	for text, says := range map[string]string{
		`spool_size = 64_000_000`:                     "spool 64 MB",
		`spool_size = 6.4e7`:                          "spool 64 MB",
		`allow_control = "True"`:                      "control allowed",
		`telemetry = " 2 s "`:                         "sensors every 2s",
		`board = 7`:                                   "board 7 ",
		`labels = { built = 2026-01-31, rev = 0x10 }`: "built=2026-01-31, rev=16",
		"pipeline.mode = 'Continuous'\npipeline.hang_timeout = '2s'": "--hang-timeout=2s",
	} {
		if got := meaning(t, text); !strings.Contains(got, says) {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func TestMistakesAreNamedWithTheirFix(t *testing.T) {
	for text, says := range map[string]string{
		`spoolsize = "1GB"`:                     "the nearest is spool_size",
		`spool_size = 256`:                      `such as "256MB"`,
		`telemetry = 5`:                         "with its unit",
		`to = "/dev/ttyTHS1"`:                   "give serial:/dev/ttyTHS1",
		`to = “serial:/dev/ttyTHS1”`:            "plain quotes",
		`allow_control = "yes"`:                 "neither true nor false",
		`rate = 100`:                            "below a line [pipeline]",
		"[pipeline]\nrate = 100":                "add mode",
		"[pipeline]\nmode='off'\nboard='x'":     "above the line [pipeline]",
		"[labels]\nto = 'nats://a:secret@hub'":  "above the line [labels]",
		"[labels]\nrelease = 1.10":              "in quotes",
		"[pipeline]\nmode='interval'\nfor='1h'": "less than pipeline.every",
		"[pipeline]\nmode='off'\nbuget=1":       `"pipeline.buget": the nearest is budget`,
		"pipeline = { buget = 1 }":              `"pipeline.buget": the nearest is budget`,
		"[pipline]":                             "the nearest is pipeline",
		"pipeline = 'off'":                      "pipeline is a table",
		"[[pipeline]]\nmode='off'":              "pipeline is a table",
		"labels = ['north']":                    "labels is a table",
		"to = ['nats://a:secret@hub']":          "to: give one value",
		"version = 2":                           "upgrade jetlag",
		strings.Repeat("#\n", 40_000):           "over 64 KiB",
	} {
		_, err := ReadConfig(strings.NewReader(text))
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(readGolden(f))
	f.Add(`to = "tls://a,b:1/x?creds=f&ca=g"`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := ReadConfig(strings.NewReader(text))
		if err != nil {
			return
		}
		if c.Text(io.Discard) != nil || c.SpoolSize < 1e6 || min(c.Telemetry, c.SyncEvery) < 50*time.Millisecond {
			t.Errorf("%+v", c)
		}
	})
}
