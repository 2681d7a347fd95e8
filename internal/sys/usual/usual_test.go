package usual_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"jetlag/internal/sys/usual"
)

const reading = 250 * time.Millisecond

func TestOnlyARiseThatIsNoHabitIsAnAlarm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	chance := func(int) (events float64) { // 25 a second, each at a random time
		for at := random.ExpFloat64(); at < 6.25; at += random.ExpFloat64() {
			events++
		}
		return events
	}
	during := func(from, to int, inside, outside float64) func(int) float64 {
		return func(i int) float64 {
			if i >= from && i < to {
				return inside
			}
			return outside
		}
	}
	for _, c := range []struct {
		name     string
		readings int
		rise     func(reading int) float64
		want     float64
	}{
		{"still", 100, during(0, 0, 0, 0), 0},
		{"one event", 100, during(50, 51, 1, 0), 1},
		{"two seconds of events", 100, during(50, 58, 6, 0), 48},
		{"steady for a moment", 3, during(0, 0, 0, 6), 0},
		{"steady for an hour", 14_400, chance, 0},
		{"steady while it is busy", 4000, during(1000, 1200, 6, 0), 0},
		{"a burst on top", 100, during(50, 51, 60, 6), 60},
		{"one a minute", 24_000, func(i int) float64 { return during(1, 2, 1, 0)(i % 240) }, 100},
		{"a count that fell", 100, during(50, 51, -900, 0), 0},
	} {
		var counter usual.Counter
		count := 1000.0
		for i := range c.readings {
			count += c.rise(i)
			counter.Add(time.Duration(i)*reading, count)
		}
		if alarm, raised := counter.Alarm(); raised != (c.want > 0) || alarm.Events != c.want {
			t.Errorf("%s: %+v, want %g events", c.name, alarm, c.want)
		}
	}
}

func TestTenSecondsMakeAHabitHoweverOftenTheCounterIsRead(t *testing.T) {
	const idle = 10 * time.Minute
	for _, apart := range []time.Duration{50 * time.Millisecond, reading, time.Second} {
		var counter usual.Counter
		for at := time.Duration(0); at < idle+15*time.Second; at += apart {
			busy := max(at-idle, 0)
			counter.Add(at, 25*busy.Seconds())
			_, raised := counter.Alarm()
			if busy == 5*time.Second && !raised || busy > 12*time.Second && raised {
				t.Fatalf("read every %v, and busy for %v: the alarm is %v", apart, busy, raised)
			}
		}
	}
}

func TestADischargeIsNoSag(t *testing.T) {
	for _, fallPerSecond := range []float64{0, 0.001, 0.05, 0.3} {
		for _, step := range []int{1, 4} {
			var supply usual.Supply
			for i := range 100 {
				volts := 19 - fallPerSecond*float64(i-i%step)/4
				sags := i >= 60 && i < 66
				if sags {
					volts *= 0.88
				}
				if level := supply.Add(volts); usual.HasSagged(volts, level) != sags {
					t.Errorf("at %g V a second, reading %d is %.2f V, against %.2f", fallPerSecond, i, volts, level)
				}
			}
		}
	}
}
