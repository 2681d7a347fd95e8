package clocks

import (
	"io"

	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// Show prints the board's clocks and sensors. The version is jetlag's.
func Show(printer termtext.Printer, board profiles.Controller, version string) error {
	inv := inventory.Take(board, version)
	return printer.Result(inv, func(w io.Writer) error { return textreport.Inventory(w, inv) })
}

// listedProfile is a profile in the JSON of [List]. Its keys are a contract.
type listedProfile struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	TOML        string `json:"toml"`
}

// List prints the profiles and each clock's steps, and warns of any profile that cannot be read.
func List(printer termtext.Printer, board profiles.Controller, version string) error {
	var known []profiles.Profile
	var listed []listedProfile
	for _, name := range profiles.Names(board.Root) {
		p, err := profiles.Find(board.Root, name)
		if err != nil {
			printer.Warn(err.Error())
			continue
		}
		known = append(known, p)
		listed = append(listed, listedProfile{Name: p.Name, Description: p.Description, TOML: string(p.TOML())})
	}
	inv := inventory.Take(board, version)
	result := map[string]any{"profiles": listed, "knobs": inv.Knobs}
	return printer.Result(result, func(w io.Writer) error { return textreport.Choices(w, known, inv) })
}
