package findings

import (
	"time"

	"jetlag/internal/measure/watch/cut"
)

// A sync cost matters if it is at least this long, and at least one part in so many of its frame.
const (
	minSyncCost      = 50 * time.Microsecond
	minSyncCostParts = 50
)

func isTimed(f *cut.Frame) bool { return f.SyncCost >= 0 }

// syncCost applies where the frame's last wait returned well after the GPU had ended.
func syncCost(f *cut.Frame) (h hit) {
	if f.SyncCost < max(minSyncCost, f.Length()/minSyncCostParts) {
		return h
	}
	h.add(lastWait(f), f.SyncCost)
	h.slept = f.WaitCPU >= 0 && f.WaitCPU < f.WaitTook/2
	h.spun = spins(f.WaitCPU, f.WaitTook)
	return h
}

// lastWait returns the index of the frame's last wait for the GPU, or noCall if that was not kept.
func lastWait(f *cut.Frame) int {
	for i := len(f.Calls) - 1; i >= 0 && f.Omitted == 0; i-- {
		if f.Calls[i].Waits() {
			return i
		}
	}
	return noCall
}

// adviseOnSyncCost goes by how most of the waits were spent. Blocking and spinning each have a price, which
// this and the advice on spinning both name.
func adviseOnSyncCost(n *counter, _ int) advice {
	const title = "the wait returns well after the GPU has ended"
	switch {
	case 2*n.slept > n.frames:
		return advice{
			title: title + ", because this thread blocks",
			change: "If this time matters more than a core, spin in the frame's last wait: " +
				"use an event made without cudaEventBlockingSync, and do not set cudaDeviceScheduleBlockingSync. " +
				"PyTorch: torch.cuda.Event(blocking=False). A core then burns power for the whole of that wait.",
		}
	case 2*n.spun > n.frames:
		return advice{
			title: title + ", though this thread spins",
			change: "The time goes in the driver, or in waiting for a core. Give the thread a core of its own, " +
				"and see with jetlag sweep what faster CPU clocks save, and what power they cost.",
		}
	}
	return advice{
		title: title,
		change: "If the thread blocks (cudaDeviceScheduleBlockingSync, cudaEventBlockingSync), " +
			"spinning in the last wait saves most of this, at the price of a core. If it spins already, " +
			"give it a core of its own.",
	}
}
