package csvreport

import (
	"bytes"
	"encoding/csv"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/report/rows"
)

// someFrames returns a frame of each sort that a writer makes.
func someFrames() []record.Frame {
	const ms = time.Millisecond
	split := record.Frame{Wake: ms, Work: 90 * ms, Split: true, Flags: record.Stamped, Kernels: ms, Device: ms}
	watched := record.Frame{Series: 1, Flags: record.Timed, Wake: ms, Work: 90 * ms}
	watched.SetDevice(ms)
	live := record.Frame{Flags: record.Live | record.Aged, Work: ms}
	return []record.Frame{split, watched, live, {Case: 1, Work: 90 * ms, ClockMHz: 1}}
}

// roundTrip stores a frame as a run file does, and returns what is read back, and its row by heading.
func roundTrip(t *testing.T, f record.Frame) (read record.Frame, cells map[string]string) {
	t.Helper()
	columns := record.NewColumns(time.Microsecond)
	columns.Append(&f)
	var file bytes.Buffer
	stream := record.NewStream(func(b *record.Batch) error {
		packed, err := new(record.Packer).Pack(b)
		file.Write(packed.Data)
		return err
	})
	stream.Send(record.Batch{Kind: record.KindFrames, Frames: columns})

	var text strings.Builder
	run := &rows.Run{File: bytes.NewReader(file.Bytes())}
	err := record.Read(&file, func(b *record.Batch) {
		run.Add(b)
		for f := range b.Frames.All() {
			read = *f
		}
	})
	if err := errors.Join(stream.Err(), err, Frames(&text, run)); err != nil {
		t.Fatal(err)
	}
	lines, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if err != nil || len(lines) != 2 {
		t.Fatalf("%v:\n%s", err, &text)
	}
	cells = map[string]string{}
	for i, heading := range lines[0] {
		cells[heading] = lines[1][i]
	}
	return read, cells
}

// This goes by the fields of a frame, so that it fails for one that the table of columns lacks.
func TestEachNumberOfAFrameReachesTheFileAndTheTable(t *testing.T) {
	const marker = 137
	for field := range reflect.TypeFor[record.Frame]().Fields() {
		if !reflect.Zero(field.Type).CanInt() {
			if !slices.Contains([]string{"Warmup", "Split", "Flags"}, field.Name) {
				t.Errorf("%s is no signed number, so it cannot be a column", field.Name)
			}
			continue
		}
		value := int64(marker)
		if field.Type == reflect.TypeFor[time.Duration]() {
			value *= int64(time.Microsecond)
		}
		stored := false
		shown := false
		for _, f := range someFrames() {
			reflect.ValueOf(&f).Elem().FieldByIndex(field.Index).SetInt(value)
			read, cells := roundTrip(t, f)
			stored = stored || reflect.ValueOf(read).FieldByIndex(field.Index).Int() == value
			shown = shown || slices.Contains(slices.Collect(maps.Values(cells)), strconv.Itoa(marker))
		}
		if !stored || !shown {
			t.Errorf("%s is in the file: %v, and in the CSV: %v; give it an entry in record.Table",
				field.Name, stored, shown)
		}
	}
}

func TestEachFlagReachesTheTable(t *testing.T) {
	for _, flag := range record.AllFlags {
		shown := false
		for _, f := range someFrames() {
			f.Flags |= flag
			f.Events = 1
			_, cells := roundTrip(t, f)
			shown = shown || cells[flag.String()] == "1"
		}
		if !shown {
			t.Errorf("%v is never 1", flag)
		}
	}
}

func TestTheColumnsOfFormat1KeepTheirPlaces(t *testing.T) {
	const want = "frame,warmup,due_us,events,excess_events,miss,starved,stamped,throttled,wrong,slow,unsplit," +
		"implicit_sync,end_to_end_us,wake_us,work_us,stage_us,submit_us,host_us,launch_us,copy_us,alloc_us,wait_us," +
		"device_us,copy_in_us,kernels_us,running_us,copy_out_us,overhead_us,case,cpu_us,clock_mhz," +
		"round,pipeline,missing"
	var text strings.Builder
	run := &rows.Run{File: bytes.NewReader(recordtest.File(recordtest.Run(t, 0)...))}
	if err := Frames(&text, run); err != nil || !strings.HasPrefix(text.String(), want) {
		t.Errorf("got %q, %v", &text, err)
	}
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"/a -> /b":      "/a -> /b",
		"3d-detector":   "3d-detector",
		`say "hi", now`: `"say ""hi"", now"`,
		"=1+1":          "'=1+1",
		" @SUM(A1)":     "' @SUM(A1)",
		"-2":            "'-2",
		"a;+cmd|x":      `"a;'+cmd|x"`,
		"\t=1\n":        `\t=1\n`,
		"007":           "'007",
		"1-2":           "'1-2",
	} {
		if got := textCell(name); got != want {
			t.Errorf("%q gives %s, want %s", name, got, want)
		}
	}
}
