package evidence

// pressurePaths gives the file of each counter that is the machine's, and so the same for every thread.
var pressurePaths = map[int]string{
	cpuPressure:    "/proc/pressure/cpu",
	memoryPressure: "/proc/pressure/memory",
	ioPressure:     "/proc/pressure/io",
}

// A pressure is for how long some task has waited for one resource, in microseconds.
type pressure struct {
	counter int
	file    procFile
	total   int64
}

type pressures []pressure

func openPressures() (all pressures) {
	for counter, path := range pressurePaths {
		all = append(all, pressure{counter: counter, file: openProc(path)})
	}
	return all
}

func (all pressures) read(buffer []byte) {
	for i := range all {
		all[i].total = numberAfter(all[i].file.read(buffer), "total=")
	}
}

func (all pressures) copyTo(c *counters) {
	for _, p := range all {
		c[p.counter] = p.total
	}
}

func (all pressures) close() {
	for _, p := range all {
		closeProc(p.file)
	}
}
