package events

import (
	"fmt"
	"slices"
	"strings"
)

// legacyEVT21 is EVT2.1 with the halves of each word swapped.
const legacyEVT21 = "evt21-legacy"

// bareFormats can be decoded with no header.
var bareFormats = []string{"evt2", "evt21", legacyEVT21, "evt3", "dat"}

// aedat2Layouts say what the addresses of AEDAT 2 mean.
var aedat2Layouts = []string{dvs128.name, dvs640.name, unknownDAVIS.name}

// markedFormats always show what they are, so that naming one only checks it.
var markedFormats = []string{"aedat2", "aedat4", "npy", "npz", "text", "csv"}

// parseFormat reads the value of --format, which may be empty.
func parseFormat(flag string) (string, error) {
	name := strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(flag), ".0"), ".", "")
	known := slices.Concat(bareFormats, aedat2Layouts, markedFormats)
	if name != "" && !slices.Contains(known, name) {
		return "", fmt.Errorf("--format %s is not one of %s", quote(flag), strings.Join(known, ", "))
	}
	return name, nil
}

// checkFormat refuses a recording whose content contradicts --format.
func checkFormat(given, found string) error {
	isText := func(name string) bool { return name == "text" || name == "csv" }
	if slices.Contains(aedat2Layouts, given) {
		given = "aedat2"
	}
	if given == "" || strings.TrimSuffix(given, "-legacy") == found || isText(given) && isText(found) {
		return nil
	}
	return fmt.Errorf("the content is %s, not %s; leave out --format", found, given)
}
