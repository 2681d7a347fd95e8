package events

import (
	"math/rand/v2"
	"testing"
)

func benchmarkFormats(b *testing.B, read func(path string)) {
	events := randomEvents(rand.New(rand.NewPCG(8, 8)), 2_000_000, 1e7, 2, false)
	for _, f := range formats {
		b.Run(f.name, func(b *testing.B) {
			path := writeFile(b, f.encode(events))
			for b.Loop() {
				read(path)
			}
			b.ReportMetric(float64(len(events))*float64(b.N)/1e6/b.Elapsed().Seconds(), "Mevents/s")
		})
	}
}

func BenchmarkRead(b *testing.B) {
	batch := make([]Event, 4096)
	benchmarkFormats(b, func(path string) {
		r := must(Open(path, Options{}))
		defer r.Close()
		for must(r.Read(batch)) == len(batch) { //nolint:revive // reading is the work measured
		}
	})
}

func BenchmarkSummarize(b *testing.B) {
	benchmarkFormats(b, func(path string) { must(Summarize(path, Options{})) })
}
