package tegra_test

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"jetlag/tegra"
)

const timeout = 100 * time.Millisecond

// slowFiles counts reads, and makes some slow. Its tests run on a simulated clock.
type slowFiles struct {
	tegra.Files

	mu     sync.Mutex
	delays map[string]time.Duration
	reads  map[string]int
}

func (f *slowFiles) Read(path string) (string, error) {
	text, err := f.Files.Read(path)
	f.mu.Lock()
	f.reads[path]++
	delay := f.delays[path]
	f.mu.Unlock()
	time.Sleep(delay)
	if text == "offline\n" {
		return "", syscall.EAGAIN
	}
	return text, err
}

func (f *slowFiles) delay(path string, by time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.delays[path] = by
}

func (f *slowFiles) count(path string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reads[path]
}

func sample(t *testing.T, files tree) (*slowFiles, func() (map[string]float64, time.Duration)) {
	slow := &slowFiles{Files: tegra.Dir(folder(t, files)), delays: map[string]time.Duration{}, reads: map[string]int{}}
	sampler := tegra.NewSampler(append(tegra.Open(slow).Sensors(), tegra.Sensor{}))
	return slow, func() (map[string]float64, time.Duration) {
		start := time.Now()
		return sampler.Sample(timeout), time.Since(start)
	}
}

func temp(zone int) string { return fmt.Sprintf("%sthermal_zone%d/temp", thermal, zone) }

func zonesAt40(count int) tree {
	files := tree{}
	for zone := range count {
		files[temp(zone)] = "40000"
		files[strings.TrimSuffix(temp(zone), "temp")+"type"] = fmt.Sprint("z", zone)
	}
	return files
}

func TestStuckSensorsCostTheTimeoutOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const stuck = 8
		files, next := sample(t, zonesAt40(stuck+1))
		for zone := range stuck {
			files.delay(temp(zone), time.Hour)
		}
		for _, want := range []time.Duration{timeout, 0, 0} {
			values, took := next()
			equal(t, "values", values, map[string]float64{"temp.z8": 40})
			equal(t, "time taken", took, want)
		}
		equal(t, "reads of a stuck file", files.count(temp(0)), 1)
		time.Sleep(2 * time.Hour)
	})
}

func TestALateAnswerIsNeverFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, next := sample(t, zonesAt40(2))
		files.delay(temp(0), 3*timeout)
		files.delay(temp(1), timeout/2)
		for i := range 20 {
			values, took := next()
			equal(t, "values", values, map[string]float64{"temp.z1": 40})
			if i > 0 {
				equal(t, "time taken", took, timeout/2)
			}
		}

		must(t, files.Write(temp(0), "55000"))
		files.delay(temp(0), 0)
		time.Sleep(time.Minute)
		values, _ := next()
		equal(t, "after it recovered", values, map[string]float64{"temp.z0": 55, "temp.z1": 40})

		files.delay(temp(0), timeout*3/4)
		values, _ = next()
		equal(t, "once it is waited for again", values, map[string]float64{"temp.z0": 55, "temp.z1": 40})
	})
}

func TestDeadSensorsAreAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, next := sample(t, zonesAt40(4))
		values, _ := next()
		equal(t, "sensors alive", len(values), 4)
		must(t, files.Write(temp(0), "-256000"))
		must(t, files.Write(temp(1), ""))
		must(t, files.Write(temp(2), "offline"))
		must(t, files.Write(temp(3), "-5500"))
		values, _ = next()
		equal(t, "values", values, map[string]float64{"temp.z3": -5.5})
	})
}

func TestATotalSharesItsPartsReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const monitor = "/sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon3/"
		rails := tree{}
		for i, name := range []string{"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"} {
			rails[fmt.Sprint(monitor, "in", i+1, "_label")] = name
			rails[fmt.Sprint(monitor, "in", i+1, "_input")] = []string{"20000", "20000", "5000"}[i]
			rails[fmt.Sprint(monitor, "curr", i+1, "_input")] = fmt.Sprint(200 * (i + 1))
		}
		files, next := sample(t, rails)
		values, _ := next()
		equal(t, "values", values, map[string]float64{
			"power.total": 15, "voltage.in": 20,
			"power.VDD_GPU_SOC": 4, "power.VDD_CPU_CV": 8, "power.VIN_SYS_5V0": 3,
		})
		for path := range rails {
			equal(t, "reads of "+path, files.count(path), 1)
		}

		must(t, files.Write(monitor+"curr2_input", ""))
		values, _ = next()
		equal(t, "with a part unknown", values, map[string]float64{
			"voltage.in": 20, "power.VDD_GPU_SOC": 4, "power.VIN_SYS_5V0": 3,
		})
	})
}
