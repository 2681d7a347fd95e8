package tegra

import (
	"cmp"
	"regexp"
	"strings"
)

// Identity says what a board is. What is not known is empty.
type Identity struct {
	Model   string `json:"model,omitempty"`   // as the device tree has it
	Family  string `json:"family,omitempty"`  // "TK1", "TX1/Nano", "TX2", "Xavier", "Orin" or "Thor"
	Chip    string `json:"chip,omitempty"`    // such as "tegra234"
	L4T     string `json:"l4t,omitempty"`     // such as "36.4.3"
	JetPack string `json:"jetpack,omitempty"` // the major version, such as "6"
}

const (
	tk1  = "TK1"
	thor = "Thor"
)

// families has the newest first, so that an "Orin Nano" is not taken for a Nano.
var families = []struct {
	name, chip, fuseID string
	model              *regexp.Regexp
}{
	{thor, "tegra264", "", regexp.MustCompile(`(?i)\bthor\b`)},
	{"Orin", "tegra234", "", regexp.MustCompile(`(?i)\borin\b`)},
	{"Xavier", "tegra194", "25", regexp.MustCompile(`(?i)xavier|jetson-agx$`)},
	{"TX2", "tegra186", "24", regexp.MustCompile(`(?i)jetson.tx2|^quill$`)},
	{"TX1/Nano", "tegra210", "33", regexp.MustCompile(`(?i)jetson.(tx1|nano)`)},
	{tk1, "tegra124", "64", regexp.MustCompile(`(?i)tegra124|jetson.tk1`)},
}

// jetPacks gives the major version of JetPack for that of L4T.
var jetPacks = map[string]string{
	"28": "3",
	"31": "4", "32": "4",
	"34": "5", "35": "5",
	"36": "6",
	"38": "7", "39": "7",
}

var (
	compatibleChip = regexp.MustCompile(`(?:^|\x00)nvidia,(tegra\d+)(?:\x00|$)`)
	releaseLine    = regexp.MustCompile(`^# R(\d+) \(\w+\), REVISION: (\d+(?:\.\d+)*)`)
)

// Identity says what this board is.
func (b *Board) Identity() Identity {
	id := Identity{Model: b.deviceTree("model")}
	id.L4T, id.JetPack = parseRelease(b.read.optional("/etc/nv_tegra_release"))
	id.Chip = b.chip(id.Model)
	for _, family := range families {
		if family.chip == id.Chip {
			id.Family = family.name
		}
	}
	return id
}

// Serial returns the module's serial number from the device tree. It is empty if the bootloader left none, or zeros.
func (b *Board) Serial() string {
	serial := b.deviceTree("serial-number")
	if strings.Trim(serial, "0") == "" {
		return ""
	}
	return serial
}

// BootID returns the kernel's random id of this boot, or an empty string.
func (b *Board) BootID() string { return b.read.optional("/proc/sys/kernel/random/boot_id") }

// deviceTree also looks where /proc/device-tree links to, for a container that has only /sys.
func (b *Board) deviceTree(property string) string {
	inProc := b.read.optional("/proc/device-tree/" + property)
	inSys := b.read.optional("/sys/firmware/devicetree/base/" + property)
	return cmp.Or(inProc, inSys)
}

func (b *Board) chip(model string) string {
	if match := compatibleChip.FindStringSubmatch(b.deviceTree("compatible")); match != nil {
		return match[1]
	}
	fuseID := b.read.optional("/sys/module/tegra_fuse/parameters/tegra_chip_id")
	for _, family := range families {
		if fuseID != "" && fuseID == family.fuseID || family.model.MatchString(model) {
			return family.chip
		}
	}
	return ""
}

func parseRelease(text string) (l4t, jetPack string) {
	match := releaseLine.FindStringSubmatch(trim(text))
	if match == nil {
		return "", ""
	}
	return match[1] + "." + match[2], jetPacks[match[1]]
}
