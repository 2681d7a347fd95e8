package doctor

import (
	"regexp"
	"strings"
	"testing"

	"jetlag/internal/sys/sensorname"
)

func screen(t *testing.T, r *Report) string {
	t.Helper()
	var out strings.Builder
	if err := r.Screen(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTheScreenAfterASag(t *testing.T) {
	t.Setenv("SUDO_USER", "")
	const want = `robot-7, boot 2: code 41-70
FAIL 41   The supply fell to 4.60 V, 0 s before boot 1 ended uncleanly. Check
          the cable and the supply.
WARN 70   The latest run missed 4 of 20,000 frames. See the next steps.
next      1. Turn on logging in your terminal (PuTTY: Change Settings, Logging)
          2. On the board, for a first look: jetlag why --boot -1
          3. On the board: jetlag dump --boot -1 --max 20k
          4. On the board: jetlag dump --run 0f8a420b --max 20k
          5. On a Linux PC, with that log: jetlag receive putty.log --out runs
          6. Open the file that it names first, or all: jetlag why putty.log

board     Orin
system    JetPack 6, power mode 15W, CUDA driver 12.6
clocks    gpu 306 MHz
heat      54.0 C at most (gpu), throttles at 99 C, fan 30%, 0 rpm
supply    5.00 V, 0 over-current events
free      500 MB of memory, 79.2 GB on /
last boot 1 ended uncleanly, 1h31m3s after it began
  second        -8     -7     -6     -5     -4     -3     -2     -1      0
  volts          -      -      -      -      -      -   5.00   5.00   4.60
`
	if got := screen(t, diagnosed(all(cutAfter("voltage.in", 5, 5, 4.6), missedFrames))); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheTableGivesWayToFaultsAndTheStepsStay(t *testing.T) {
	t.Setenv("SUDO_USER", "ana")
	r := diagnosed(all(cutAfter("voltage.in", 5, 5, 4.6), missedFrames, reads("voltage.in", 4.6), reads("fan.pwm", 90),
		reads("temp.gpu", 100), reads("overcurrent.oc1", 3), func(r *Report) { r.Recorded.Frames.Boot = 1 }))
	r.Findings = append(r.Findings, note(82, "The date is wrong.", "Set it."))
	r.Host = "warehouse-carrier-berlin-0042"
	got := screen(t, r)
	for _, want := range []string{
		"warehouse-carrier-berlin-0042, boot 2: code 41-30-20-31-23-70-82\n",
		": jetlag doctor 23-70-82\n",
		"sudo jetlag dump --boot -1 --max 20k\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("it lacks %q", want)
		}
	}
	if strings.Count(got, "\n") > 23 || strings.Contains(got, "volts") || strings.Contains(got, "--run") || t.Failed() {
		t.Error(got)
	}
}

func TestAnyReportFitsOneScreenOfASCII(t *testing.T) {
	r := healthy()
	r.Host = "r\u00f6bot\x1b[2J"
	r.Board.Board.Model = strings.Repeat("long ", 30)
	for code := range 12 {
		r.Findings = append(r.Findings, warning(code, strings.Repeat("much ", 100), "Mend it."))
	}
	got := screen(t, r)
	fits := regexp.MustCompile(`^([ -~]{0,79}\n)+$`).MatchString(got) && strings.Count(got, "\n") <= 23
	if !fits || !strings.Contains(got, "and 9 more") {
		t.Error(got)
	}
}

func TestARoundOfReadingsThatLiesInTwoSecondsHasOneHottest(t *testing.T) {
	b := LastBoot{Final: map[string][]Reading{
		sensorname.TemperaturePrefix + "cpu": {{BeforeS: 2.51, Value: 90}, {BeforeS: 0, Value: 91}},
		sensorname.TemperaturePrefix + "soc": {{BeforeS: 2.49, Value: 50}, {BeforeS: 0, Value: 50}},
	}}
	if row := strings.Join(strings.Fields(b.table()[1]), " "); row != "hottest C - - - - - 90.0 90.0 - 91.0" {
		t.Error(row)
	}
}
