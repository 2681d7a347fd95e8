package tegra

// NamedGPUClock returns the highest rate that nvpmodel's configuration names for the GPU in the present mode, whether
// or not the GPU has such a step. For a mode with no cap, it is the highest that any mode names. It is 0 if unknown.
func (b *Board) NamedGPUClock() Hertz {
	present, err := readModeID(b.read)
	if err != nil {
		return 0
	}
	var own, highest Hertz
	for _, mode := range parseModes(b.modeConf()) {
		for _, bound := range mode.bounds {
			if bound.name != "GPU" || !bound.upper {
				continue
			}
			highest = max(highest, Hertz(bound.value))
			if mode.id == present {
				own = Hertz(bound.value)
			}
		}
	}
	if own < 0 { // That is how a mode says that it has no cap.
		return highest
	}
	return own
}
