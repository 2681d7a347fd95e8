package events

import (
	"slices"
	"testing"
)

// Each test here is a mistake that a published decoder has made.

func TestFallOfTimeLowIsNoWrap(t *testing.T) {
	data := littleEndian[uint16](evt3Header, 0x8001, 0x0005, 0x6000|811, 0x2001, 0x6000|800, 0x2002, 0x6000|812, 0x2003)
	summary := wantEvents(t, data, Options{},
		Event{4096 + 811, 1, 5, false}, Event{4096 + 800, 2, 5, false}, Event{4096 + 812, 3, 5, false})
	if summary.BackwardSteps != 1 {
		t.Errorf("got %d backward steps, want 1", summary.BackwardSteps)
	}
}

func TestTriggerWordsAreSkipped(t *testing.T) {
	data := littleEndian[uint16](evt3Header, 0x8000, 0x6007, 0x0005, 0xa101, 0x2801, 0xa000, 0x2002)
	wantEvents(t, data, Options{}, Event{7, 1, 5, true}, Event{7, 2, 5, false})
}

func TestMonitoringWordsAreSkipped(t *testing.T) {
	data := littleEndian[uint16](evt3Header, 0x8000, 0x6007, 0x0005, 0x7fff, 0xe014, 0xf123, 0x9fff, 0xbfff, 0x2801)
	wantEvents(t, data, Options{}, Event{7, 1, 5, true})
}

func TestUnfinishedVectorGroupDoesNotSwallowTimeHigh(t *testing.T) {
	data := littleEndian[uint16](evt3Header, 0x8000, 0x0005, 0x3820, 0x4001, 0x4800, 0x8003, 0x6001, 0x2009)
	wantEvents(t, data, Options{}, Event{0, 32, 5, true}, Event{0, 55, 5, true}, Event{3*4096 + 1, 9, 5, false})
}

func TestTimeOriginIsNotShifted(t *testing.T) {
	data := littleEndian[uint16](evt3Header, 0x8623, 0x68f0, 0x0005, 0x2001)
	if summary := wantEvents(t, data, Options{}, Event{6437104, 1, 5, false}); summary.FirstT != 6437104 {
		t.Errorf("the first time is %d, want 6437104", summary.FirstT)
	}
}

func TestEVT2AxesAndTimeScaleAreTheVendors(t *testing.T) {
	//                                               type low    x           y
	data := littleEndian[uint32](evt2Header, 0x80000003, 0b0001_000101_01001111111_00111011111)
	wantEvents(t, data, Options{}, Event{3*64 + 5, 639, 479, true})
}

func TestOtherAEDAT4StreamsAreSkippedUnparsed(t *testing.T) {
	first := Event{1, 2, 3, true}
	second := Event{4, 5, 6, false}
	data := slices.Concat(aedat4Start(1, "FRME", "EVTS"),
		packet(1, compress(1, eventBuffer(first))),
		packet(0, []byte("not even LZ4")),
		packet(1, compress(1, eventBuffer(second))))
	wantWarning(t, wantEvents(t, data, Options{}, first, second), "")
}

func TestDAVISFrameAndIMURecordsAreNoEvents(t *testing.T) {
	data := bigEndian(davisHeader,
		0x80c0_53ff, 10, // frame sample
		0x8000_0c00, 0xf000_0000, // IMU sample, whose time must not count as a wrap
		0x0000_0402, 11, // external input
		0x40d5_9800, 12)
	wantEvents(t, data, Options{}, Event{12, 345, 259, true})
}

func TestTimesOutOfOrderAreKeptAndAreNoWrap(t *testing.T) {
	events := []Event{{T: 1000, X: 1}, {T: 1020, X: 2}, {T: 990, X: 3}, {T: 1010, X: 4}}
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			s := wantEvents(t, f.encode(events), Options{}, events...)
			if s.BackwardSteps != 1 || s.LastT != 1010 || s.MaxT != 1020 {
				t.Errorf("got %+v", s)
			}
		})
	}
}
