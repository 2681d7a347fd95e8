package profiles_test

import (
	"fmt"
	"log"
	"strings"

	"jetlag/profiles"
)

// This holds the GPU at its cap for a while. Run as root, it changes the machine's clocks, so it is only compiled.
func Example() {
	profiles.GuardMain()

	session, err := profiles.Controller{}.Begin()
	if err != nil {
		log.Fatal(err)
	}
	if _, err := session.Apply(profiles.Profile{GPU: profiles.Pin(profiles.Highest)}); err != nil {
		log.Print(err)
	}
	// Work goes here. If it crashes, the guard restores the clocks.
	if err := session.Close(); err != nil {
		log.Fatal(err)
	}
}

// This asks what a profile would do to a TK1, of whose files there is a copy in a folder.
func ExampleController_Plan() {
	profile, err := profiles.Read(strings.NewReader(`gpu = "612MHz"`))
	if err != nil {
		log.Fatal(err)
	}
	plan, err := profiles.Controller{Root: "../tegra/testdata/tk1"}.Plan(profile)
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range plan.Changes {
		fmt.Println(change.Knob.Name, "goes from", change.From, "to", change.To)
	}
	// Output: gpu goes from released to 612MHz
}
