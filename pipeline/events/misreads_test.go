package events

import (
	"slices"
	"testing"
)

const v2eHeader = "#!AER-DAT2.0\r\n# This is a raw AE data file created by AEDat2Output in v2e\r\n"

func TestTimeOffsetInAHeaderCounts(t *testing.T) {
	const offset = 1_700_000_000_000_000
	want := Event{T: offset + 64, X: 1, Y: 2, On: true}
	wantEvents(t, littleEndian[uint32]("% evt 2.0\n% t0 1700000000000000\n", 0x80000001, 0x10000802), Options{}, want)
	wantEvents(t, littleEndian[uint32]("% Version 2\n% T0 1700000000000000\n\x0c\x08", 64, 0x10008001), Options{}, want)
	wantError(t, littleEndian[uint32]("% evt 2.0\n% t0 soon\n", 0x80000001, 0), Options{}, "time offset")
}

func TestSystemIDImpliesTheEncoding(t *testing.T) {
	want := Event{T: 4096, X: 1, Y: 2}
	evt2 := func(header string) []byte { return littleEndian[uint32](header, 0x80000040, 0x00000802) }
	evt3 := func(header string) []byte { return littleEndian[uint16](header, 0x0800, 0x8001, 0x0002, 0x2001) }
	for _, data := range [][]byte{
		evt2("% system_ID 21\n"),
		evt2("% integrator_name Prophesee\n% system_ID 39\n"),
		evt3("% system_ID 49\n"), // Its first word is also how the records of DAT begin.
		evt3("% evt 3.0\n% system_ID 21\n"),
		littleEndian[uint32]("% system_ID 21\n"+datHeader, 4096, 0x8001),
		[]byte("% system_ID 21\nt,x,y,p\n4096,1,2,0\n"),
	} {
		wantWarning(t, wantEvents(t, data, Options{}, want), "")
	}
	foreign := evt2("% integrator_name Acme\n% system_ID 21\n")
	wantError(t, foreign, Options{}, "give --format")
	wantEvents(t, foreign, Options{Format: "evt2"}, want)
}

func TestAEDAT2At640x480(t *testing.T) {
	const bare = "#!AER-DAT2.0\r\n"
	corner := Event{5, 639, 479, true} // Its address has the bit that marks a DAVIS's triggers.
	top := Event{5, 300, 1, false}     // Its address could be from a DVS128.
	for _, tc := range []struct {
		data            []byte
		format, warning string
		want            Event
	}{
		{bigEndian(v2eHeader, 479<<11|639<<1|1, 5), "", "", corner},
		{bigEndian(v2eHeader, 1<<11|300<<1, 5), "", "", top},
		{bigEndian(v2eHeader, 3<<22|2<<12|1<<11, 5), "", "", Event{5, 2, 3, true}},
		{bigEndian(bare, 479<<11|639<<1|1, 5), "", "DVS640", corner},
		{bigEndian(bare, 1<<11|300<<1, 5), "dvs640", "", top},
	} {
		wantWarning(t, wantEvents(t, tc.data, Options{Format: tc.format}, tc.want), tc.warning)
	}
}

func TestSkippedRecordsAreCounted(t *testing.T) {
	for name, tc := range map[string]struct {
		data    []byte
		want    Skipped
		warning string
	}{
		"EVT2": {
			littleEndian[uint32](evt2Header, 0, 1<<28, 8<<28, 0xa<<28, 0xe<<28, 0xf<<28, 0xf<<28, 0),
			Skipped{Unplaced: 2, Triggers: 1, Other: 3}, "not yet known: 2",
		},
		"EVT2.1": {littleEndian[uint64](evt21Header, 0b111, 8<<60, 5<<60, 1), Skipped{Unplaced: 3, Unknown: 1}, "type"},
		"EVT3": {
			littleEndian[uint16](evt3Header, 0x2000, 0x4003, 0x8000, 0, 0xa000, 0xe000, 0x7000, 0x1000, 0x2000),
			Skipped{Unplaced: 3, Triggers: 1, Other: 2, Unknown: 1}, "unknown type are skipped: 1",
		},
		"DAVIS":  {bigEndian(davisHeader, 1<<31|1<<10, 0, 1<<10, 0, 0, 0), Skipped{Triggers: 1, Other: 1}, ""},
		"DVS128": {bigEndian(dvs128Header, 1<<15, 0, 0, 0), Skipped{Triggers: 1}, ""},
		"AEDAT 4": {
			slices.Concat(aedat4Start(0, "FRME", "EVTS", "TRIG"), packet(0, []byte{1}), packet(2, []byte{1}),
				packet(9, []byte{1}), packet(1, eventBuffer(Event{}))),
			Skipped{Triggers: 1, Other: 1, Unknown: 1}, "unknown type",
		},
	} {
		s := wantEvents(t, tc.data, Options{}, Event{})
		wantWarning(t, s, tc.warning)
		if s.Skipped != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, s.Skipped, tc.want)
		}
	}
}

func TestAnArrayOfNanosecondsIsReadWithAWarning(t *testing.T) {
	const header = "{'descr': '<i8', 'fortran_order': False, 'shape': (20, 4), }\n"
	var values []uint64
	for i := range uint64(20) {
		values = append(values, 7_000_000+1000*i, 2, 3, 1)
	}
	data := littleEndian("\x93NUMPY\x01\x00"+string([]byte{byte(len(header)), 0})+header, values...)
	_, summary, err := decodeBytes(data, Options{Columns: "t,x,y,p"})
	check(t, err)
	wantWarning(t, summary, "as nanoseconds would")
}
