package fakeboard

import (
	"path"
	"strings"
)

// milliwatts is the power model. Its figures are made up, and the same on every board:
//
//	gpu     200, plus 4000 × clock ÷ top step, plus 300 while gating is off
//	cpu     for each online core 50, plus 500 × clock ÷ top step, plus 60 for each disabled idle state
//	memory  300, plus 1500 × clock ÷ top step
//	soc, cv and board  700, 100 and 600
//
// A tree says which of these parts each rail feeds. Every board's total is all of them.
func (k *kernel) milliwatts(parts string) int64 {
	var sum int64
	for part := range strings.FieldsSeq(parts) {
		switch part {
		case "all":
			sum += k.milliwatts("gpu cpu memory soc cv board")
		case "gpu":
			sum += 200 + 4000*k.gpuClock()/k.gpu.steps.top() + 300*bit(k.gatingOff())
		case "cpu":
			sum += k.cpuMilliwatts()
		case "memory":
			sum += 300 + 1500*k.memoryClock()/k.memory.steps.top()
		case "soc":
			sum += 700
		case "cv":
			sum += 100
		case "board":
			sum += 600
		}
	}
	return sum
}

func (k *kernel) cpuMilliwatts() int64 {
	var sum int64
	for _, s := range k.policies {
		for _, core := range k.onlineCores(s) {
			sum += 50 + 500*k.scalerClock(s)/s.steps.top()
			idle := coreDir(core) + "/cpuidle/"
			for _, file := range k.named["disable"] {
				if strings.HasPrefix(file, idle) {
					sum += 60 * k.number(file)
				}
			}
		}
	}
	return sum
}

var currentToVoltage = strings.NewReplacer("in_current", "in_voltage", "curr", "in")

// showRail gives a rail's draw in the unit that the file's name implies.
func (k *kernel) showRail(file, parts string) int64 {
	name := path.Base(file)
	mW := k.milliwatts(parts)
	switch {
	case strings.HasPrefix(name, "in_power"):
		return mW
	case strings.HasPrefix(name, "power"):
		return mW * 1000
	}
	mV := k.number(sibling(file, currentToVoltage.Replace(name)))
	if mV == 0 {
		return 0
	}
	return (mW*1000 + mV/2) / mV
}
