package profiles_test

import (
	"log"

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
