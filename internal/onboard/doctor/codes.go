package doctor

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Explanation says what a code means on any board, for one who has only heard it over the phone.
type Explanation struct {
	Code    int    `json:"code"`
	Meaning string `json:"meaning"`
	Fix     string `json:"fix"`
}

const (
	supplyInFull = "Seat the power plug, and try a shorter or thicker cable, a charged battery or a stronger supply."
	framesInFull = "The next steps give the cause. If the board has restarted since, dump --boot -1 too."
	seeBoard     = "jetlag doctor on the board "
)

var explanations = []Explanation{
	{0, "Nothing wrong was found.", "If the robot misbehaves all the same, take the next steps."},
	{10, "A clock is forced past the limits that protect the board from heat, and nothing guards it any more.",
		fixClocks},
	{11, "jetlag is changing the clocks now, or was killed while it did.",
		"If no jetlag is running, run sudo jetlag clocks restore."},
	{12, "Clock settings that jetlag applied are in force, unless it has ended them because of heat.",
		"Unless that is meant, run sudo jetlag clocks restore."},
	{13, "jetlag cannot read its journal, so it is not known whether it has changed the clocks.",
		"Run sudo jetlag clocks show."},
	{14, "A clock is held below what the power mode allows, and heat is not the reason.",
		"Unless that is meant, set the mode again with sudo nvpmodel -m."},
	{15, "The CPU runs well below the clock that it is set to, and heat is not the reason. The firmware holds it down.",
		"That can follow an over-current at boot. Check the supply and the carrier board, and reboot."},
	{16, "The GPU cannot reach the clock of its power mode, and heat is not the reason.",
		"Check the supply, and flash the device tree that goes with the mode; for the Super modes, the -super one."},
	{17, "A persisted clock profile is no longer applied, since a boot ended uncleanly soon after it was.",
		fixWithheld},
	{18, "A persisted clock profile could not be applied in this boot.", fixNotApplied},
	{20, "The board is within 5 C of the heat at which it shuts down.", "Stop its work now. " + fixHeat},
	{21, "The board is so hot that it has slowed itself down.", fixHeat},
	{22, "The board is within 5 C of the heat at which it slows itself down.", fixHeat},
	{23, "The fan is told to turn, and reports no speed.", "Check that it turns, and its plug."},
	{30, "The supply is under 4.75 V now, so the board may slow down or restart.", supplyInFull},
	{31, "The board drew too much current in this boot, and slowed itself down each time.", fixCurrent},
	{32, "An over-current count rises all the time, or did while the board was busy. Some healthy Orins do that.",
		"Change nothing for it, unless jetlag why gives over-current as a cause."},
	{40, "The last boot ended with no orderly shutdown, or its agent was killed. Its last readings give no warning.",
		"Unless it was switched off, check the power cable and journalctl -b -1."},
	{41, "The supply's voltage fell in the 30 s before the last boot ended with no orderly shutdown.", supplyInFull},
	{42, "The board drew too much current in the 30 s before the last boot ended with no orderly shutdown.",
		fixCurrent},
	{43, "The last boot ended within 5 C of the heat at which the board shuts down.", fixHeat},
	{44, "Under 50 MB of memory was left when the last boot ended with no orderly shutdown.",
		"Look for a leak, and for the OOM killer in journalctl -b -1."},
	{50, "A disk has under 10% and under 1 GB free.",
		"Delete old logs and recordings; " + seeBoard + "names the disk."},
	{51, "A disk is read-only, as it becomes after errors.", "Unless it is meant to be, see dmesg for disk errors."},
	{52, "Under 5% of the memory is available.", "Find what grows, with top. The GPU uses the same memory."},
	{60, "The GPU driver fails when it is started.", "Do what " + seeBoard + "says: it has the driver's own error."},
	{61, "This Jetson has no CUDA driver where jetlag runs.",
		"Install nvidia-l4t-cuda, or start the container with --runtime nvidia."},
	{62, "The GPU driver did not start within seconds.", "See dmesg for nvgpu or Xid lines, and reboot."},
	{69, "On their way from a sensor to a command, messages took longer than their budget, or never arrived.",
		framesInFull},
	{70, "A program's frames took longer than their budget, or never came.",
		framesInFull},
	{71, "jetlag cannot vouch for the frames that it recorded, for example because a program crashed or hung.",
		framesInFull},
	{72, "A pipeline or a chain makes no frames now: it has stopped, hung or never started, or its recorder is stuck.",
		"Run jetlag top to see which, and look at that program's service and its log."},
	{80, "No agent is recording, so a crash would leave no trace.", "Run sudo systemctl enable --now jetlag-agent."},
	{81, "The agent's record cannot be read.", "Check the disk with dmesg; " + seeBoard + "gives the error."},
	{82, "The board's date is wrong.", "Set it for TLS and logs; jetlag's records do not depend on it."},
	{83, "Some clocks cannot be seen. That is no fault of the board.", "Run sudo jetlag doctor, and do what it says."},
	{84, "This user may not read the agent's record, so the last boot and the frames are unknown.",
		"Run sudo jetlag doctor."},
	{90, "The board's files, a disk or the agent's record gave no answer within seconds.",
		"See dmesg for a stuck bus or disk."},
}

// Explained is the answer to some codes.
type Explained struct {
	Codes []Explanation `json:"codes"`
	Next  []string      `json:"next,omitempty"`
}

// Explain takes codes as people type or paste them: "41", "code 41-70", "FAIL 41", or a whole row of the screen.
func Explain(typed string) (*Explained, error) {
	codes := parseCodes(typed)
	if len(codes) == 0 {
		return nil, fmt.Errorf("%.40q is no code: give the numbers in doctor's first line, as in jetlag doctor 41-70. "+
			"To read a run file or a terminal's log, use jetlag report or jetlag why", typed)
	}
	e := new(Explained)
	for _, code := range codes {
		at := slices.IndexFunc(explanations, func(known Explanation) bool { return known.Code == code })
		if at < 0 {
			return nil, fmt.Errorf("there is no code %d: check doctor's first line. "+
				"If it is right, the board has a later jetlag, so ask that one", code)
		}
		e.Codes = append(e.Codes, explanations[at])
	}
	var subjects []string
	if slices.ContainsFunc(codes, isOfLastBoot) {
		subjects = append(subjects, lastBoot)
	}
	if slices.ContainsFunc(codes, isOfFrames) || slices.Contains(codes, 0) {
		subjects = append(subjects, thisBoot)
	}
	e.Next = steps("sudo ", subjects)
	return e, nil
}

var (
	// A code is one or two digits. One who reads it off a screen may take a 0 for an O, and may leave the dashes out.
	onlyCodes = regexp.MustCompile(`^(?:[\PL]|and|\do|o\b)*$`)
	codeList  = regexp.MustCompile(`(?:^|[\s:])codes?\PL*|\b(?:fail|warn|note)\W*\d+`)
	oneCode   = regexp.MustCompile(`\d[\do]?`)
)

// parseCodes returns each code once, in the order given. Of a text with words, it takes only the numbers that follow
// one of the screen's labels, since a board's name, a boot and a finding have numbers too.
func parseCodes(typed string) (codes []int) {
	typed = strings.ToLower(typed)
	if _, codesOnward, isHeading := strings.Cut(typed, ": code "); isHeading {
		typed = "code " + codesOnward
	}
	if !onlyCodes.MatchString(typed) {
		typed = strings.Join(codeList.FindAllString(typed, -1), " ")
	}
	for _, digits := range oneCode.FindAllString(typed, -1) {
		code, _ := strconv.Atoi(strings.ReplaceAll(digits, "o", "0"))
		if !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return codes
}

// Text writes it in ASCII, for 80 columns.
func (e *Explained) Text(w io.Writer) error {
	var lines []string
	for _, c := range e.Codes {
		lines = append(lines, wrapped(fmt.Sprint("code ", c.Code), c.Meaning+" "+c.Fix)...)
	}
	if len(e.Next) > 0 {
		lines = slices.Concat(lines, []string{""}, stepRows(e.Next))
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}
