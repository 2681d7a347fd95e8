package tegra_test

import (
	"math"
	"testing"
	"time"

	"jetlag/tegra"
)

func TestTheMemorysLoadAndTheEnginesClocks(t *testing.T) {
	const (
		cactmon = "/sys/kernel/debug/cactmon/mc_all"
		actmon  = "/sys/kernel/debug/bpmp/debug/actmon/mc_all_avg_activity"
		vic     = "/sys/class/devfreq/15340000.vic/device/power/runtime_status"
		none    = -1
	)
	// An idle fake's memory runs at 204 MHz.
	for _, c := range []struct {
		board, file, text, sensor string
		want                      float64
	}{
		{"orin-nano-jp6", cactmon, "75480", "emc.load", 37},
		{"orin-nano-jp6", cactmon, "210000", "emc.load", 100},
		{"orin-nano-jp6", cactmon, "34700000", "emc.load", none},
		{"orin-nano-jp6", cactmon, "-5", "emc.load", none},
		{"orin-nano-jp6", cactmon, "busy", "emc.load", none},
		{"orin-nano-jp7", actmon, "1356600", "emc.load", 50},
		{"xavier-agx-jp4", "/sys/kernel/actmon_avg_activity/mc_all", "102000", "emc.load", 50},
		{"orin-nano-jp6", "/var/lib/nvpmodel/status", "pmode:0000", "emc.limit", 2133},
		{"orin-nano-jp6", vic, "active", "engine.vic", 115.2},
		{"orin-nano-jp6", vic, "suspended", "engine.vic", none},
		{"orin-agx-jp5", "/sys/kernel/debug/clk/dla1_core/clk_enable_count", "2", "engine.dla1", 1600},
		{"orin-agx-jp5", "/sys/kernel/debug/clk/dla1_core/clk_enable_count", "0", "engine.dla1", none},
		{"orin-agx-jp5", "/sys/kernel/debug/clk/nvenc/clk_enable_count", "1", "engine.nvenc", 115.2},
	} {
		fake, board := boot(t, c.board)
		fake.Set(c.file, c.text+"\n")
		got, known := tegra.NewSampler(board.Sensors()).Sample(time.Minute)[c.sensor]
		if known != (c.want != none) || known && math.Abs(got-c.want) > 0.01 {
			t.Errorf("%s with %s in %s: %s is %g, want %g", c.board, c.text, c.file, c.sensor, got, c.want)
		}
	}
}
