package events

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// The end-to-end tests read what NumPy itself writes.

func npy(descr, fortran, shape string, values any) []byte {
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }  \n", descr, fortran, shape)
	header := append(littleEndian("\x93NUMPY\x01\x00", uint16(len(text))), text...)
	return must(binary.Append(header, binary.LittleEndian, values))
}

// encodeNPY writes Prophesee's type, which has padding.
func encodeNPY(events []Event) []byte {
	var words []uint64
	for _, e := range events {
		words = append(words, 0xffff<<48|uint64(e.bit())<<32|uint64(e.Y)<<16|uint64(e.X), uint64(e.T))
	}
	const descr = "[('x', '<u2'), ('y', '<u2'), ('p', '<i2'), ('', '|V2'), ('t', '<i8')]"
	return npy(descr, "False", fmt.Sprintf("(%d,)", len(events)), words)
}

func zipped(t testing.TB, files map[string][]byte) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(must(w.CreateHeader(&zip.FileHeader{Name: name})).Write(files[name]))
	}
	check(t, w.Close())
	return data.Bytes()
}

func TestEventsSurviveEveryLayoutOfAnArray(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 13))
	for range 5 {
		want := randomEvents(rng, 100+rng.IntN(10_000), 1_700_000_000_000_000, 50, true)
		var rows []float64
		var columns [4][]int64
		for _, e := range want {
			rows = append(rows, float64(e.X), float64(e.Y), float64(e.T)/1e6, 2*float64(e.bit())-1)
			for i, value := range []int64{e.T, int64(e.X), int64(e.Y), int64(e.bit())} {
				columns[i] = append(columns[i], value)
			}
		}
		tall := fmt.Sprintf("(%d, 4)", len(want))
		wide := fmt.Sprintf("(4, %d)", len(want))
		byColumn := npy("'<i8'", "True", tall, slices.Concat(columns[:]...))
		lists := map[string][]byte{}
		for i, name := range []string{"ts.npy", "xs.npy", "ys.npy", "polarity.npy"} {
			lists[name] = npy("'<i8'", "False", fmt.Sprintf("(%d,)", len(want)), columns[i])
		}
		for _, data := range [][]byte{
			npy("'<f8'", "False", tall, rows),
			npy("'<f8'", "True", wide, rows),
			npy("'<i8'", "False", wide, slices.Concat(columns[:]...)),
			byColumn,
			gzipped(byColumn),
			zipped(t, map[string][]byte{"arr_0.npy": byColumn}),
			zipped(t, lists),
		} {
			wantWarning(t, wantEvents(t, data, Options{}, want...), "")
		}
		wantWithoutWaiting(t, npy("'<f8'", "False", tall, rows), Options{}, want...)
	}
}

func TestArraySaysItsUnitAndSize(t *testing.T) {
	one := func(timeField string, t uint64) []byte {
		descr := "[" + timeField + ", ('x@64', '>u2'), ('y@48', '<i2'), ('rgb', '|u1', (3,)), (('p', 'on'), '|b1')]"
		return npy(descr, "False", "(1L,)", []uint64{t, 0x01_ffffff_0002_0100})
	}
	for _, data := range [][]byte{
		one("('t', '<u8')", 3000),
		one("(u't (ms)', '<i8')", 3),
		one("('t', '<m8[ns]')", 2_999_500),
		one("('t', '<f8')", math.Float64bits(0.003)),
	} {
		if s := wantEvents(t, data, Options{}, Event{3000, 1, 2, true}); s.Width != 64 || s.Height != 48 {
			t.Errorf("%q: got %dx%d", data, s.Width, s.Height)
		}
	}

	s := wantEvents(t, zipped(t, map[string][]byte{
		"events.npy":   npy("'<i2'", "False", "(1, 5)", []int16{9, 2, 1, 3, 1}),
		"frame.npy":    npy("'|u1'", "False", "(2, 2)", []byte{1, 2, 3, 4}),
		"settings.npy": npy("'|O'", "False", "()", []byte{}),
		"width.npy":    npy("'<i8'", "False", "()", []int64{64}),
		"height.npy":   npy("'<i8'", "False", "(1,)", []int64{48}),
	}), Options{Columns: "_,y,x,t,p", TimeUnit: "ms"}, Event{3000, 1, 2, true})
	wantWarning(t, s, `not read: "frame,settings"`)
	if s.Width != 64 || s.Height != 48 || s.Format != "npz" {
		t.Errorf("got %+v", s)
	}
}

func TestArrayWarns(t *testing.T) {
	coarse := npy("'<f4'", "False", "(1, 4)", []float32{100.5, 9, 9, 1})
	wantWarning(t, wantEvents(t, coarse, Options{}, Event{100_500_000, 9, 9, true}), "float32")
	wantWarning(t, wantEvents(t, append(encodeNPY([]Event{{}}), 7), Options{}, Event{}), "more data")
	withEmpty := slices.Concat(encodeNPY(nil), encodeNPY([]Event{{}}), encodeNPY(nil), encodeNPY([]Event{{T: 1}}))
	wantWarning(t, wantEvents(t, withEmpty, Options{}, Event{}, Event{T: 1}), "")
}

func TestArrayRefusals(t *testing.T) {
	row := func(values ...float64) []byte {
		return npy("[('t', '<f8'), ('x', '<f8'), ('y', '<f8'), ('p', '<f8')]", "False", "(2,)",
			append([]float64{0.5, 1, 1, 1}, values...))
	}
	list := npy("'<i2'", "False", "(2,)", []int16{0, 1})
	lists := func(name string, array []byte) []byte {
		return zipped(t, map[string][]byte{"t.npy": list, "x.npy": list, "y.npy": list, name: array})
	}
	damaged := lists("p.npy", npy("'|u1'", "False", "(2,)", []byte("\x01\x01")))
	damaged[bytes.Index(damaged, []byte("\n\x01\x01"))+1] = 0
	for want, data := range map[string][]byte{
		"row 2: x is 1.5":     row(1, 1.5, 1, 1),
		"y is -1":             row(1, 1, -1, 1),
		"polarity is 255":     row(1, 1, 1, 255),
		"time is NaN":         row(math.NaN(), 1, 1, 1),
		"--time-unit":         npy("'<f8'", "False", "(1, 4)", []float64{7000, 9, 9, 1}),
		"too large":           npy("'<i8'", "False", "(1, 4)", []int64{17e17, 9, 9, 1}),
		"more than one order": npy("'<i2'", "False", "(1, 4)", []int16{1, 1, 1, 1}),
		"shape [2 3 4]":       npy("'<i2'", "False", "(2, 3, 4)", []byte{}),
		"f2, is not read":     npy("'<f2'", "False", "(1, 4)", []int16{1, 1, 1, 1}),
		"Python objects":      npy("'|O'", "False", "(1, 4)", []byte{}),
		"limit of 1024 bytes": npy("[('t', '<f8', (999,))]", "False", "(1,)", []byte{}),
		"is damaged":          npy("'<i2'", "False", "(-1, 4)", []byte{}),
		"no events":           encodeNPY(nil),
		"other columns":       append(encodeNPY([]Event{{}}), row(1, 1, 1, 1)...),
		"no polarity column":  lists("q.npy", list),
		"has 1 values":        lists("p.npy", npy("'<i2'", "False", "(1,)", []int16{0})),
		"checksum":            damaged,
		"named events":        zipped(t, map[string][]byte{"a.npy": row(), "b.npy": row()}),
	} {
		wantError(t, data, Options{}, want)
	}
	for want, data := range map[string][]byte{
		"ascontiguousarray": npy("'<i2'", "True", "(2, 4)", make([]int16, 8)),
		"name the file":     lists("p.npy", list),
	} {
		_, err := NewReader(bytes.NewReader(data), Options{})
		wantMessage(t, err, want)
	}
}
