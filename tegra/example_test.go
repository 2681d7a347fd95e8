package tegra_test

import (
	"fmt"
	"time"

	"jetlag/tegra"
)

// This shows the board's knobs and sensors, and changes nothing.
func Example() {
	board := tegra.Open(tegra.Dir("/"))
	fmt.Println(board.Identity().Model)

	knobs, problems := board.Knobs()
	for _, knob := range knobs {
		if setting, err := knob.Read(); err == nil {
			fmt.Println(knob.Name, setting)
		}
	}
	for _, problem := range problems {
		fmt.Println(problem)
	}
	fmt.Println(tegra.NewSampler(board.Sensors()).Sample(100 * time.Millisecond))
}

// This asks what pinning a TK1's GPU to its highest step would write.
func ExampleKnob_Writes() {
	knobs, _ := tegra.Open(tegra.Dir("testdata/tk1")).Knobs()
	gpu := knobs[0]
	writes, err := gpu.Writes(tegra.Setting{Min: gpu.Highest, Max: gpu.Highest})
	if err != nil {
		fmt.Println(err)
	}
	fmt.Println(gpu.Name, "runs from", gpu.Lowest, "to", gpu.Highest)
	for _, write := range writes {
		fmt.Println(write.Text, ">", write.Path)
	}
	// Output:
	// gpu runs from 72MHz to 852MHz
	// 852000000 > /sys/kernel/debug/clock/override.gbus/rate
	// 1 > /sys/kernel/debug/clock/override.gbus/state
}
