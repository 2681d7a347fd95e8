package events

import "testing"

func TestParseSize(t *testing.T) {
	for text, want := range map[string]Size{
		"640x480": {640, 480}, "4096 X 1": {4096, 1}, "346×260": {346, 260},
		"": {}, "640": {}, "0x480": {}, "-1x5": {}, "4097x1": {}, "1x2x3": {}, "4294967297x1": {},
	} {
		if got, err := ParseSize(text); got != want || (err == nil) != (want != Size{}) {
			t.Errorf("ParseSize(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestSizeIsSettled(t *testing.T) {
	raw := func(header string) []byte { return littleEndian[uint16](header+"% evt 3.0\n", 0x8000, 0x0002, 0x2001) }
	csv := func(header string) []byte { return []byte(header + "t,x,y,p\n0,1,2,1\n") }
	for _, tc := range []struct {
		data       []byte
		given      Size
		size, from string
		inFile     bool
	}{
		{raw("% format EVT3;height=720;width=1280\n% system_ID 21\n"), Size{}, "1280x720", "file header", true},
		{raw("% format EVT3\n% geometry 320x320\n"), Size{}, "320x320", "file header", true},
		{raw("% geometry 9999x9999\n"), Size{8, 8}, "8x8", "--size", true},
		{raw("% system_ID 49\n"), Size{}, "1280x720", "camera model", false},
		{raw("% system_ID 999\n"), Size{}, "128x128", "largest coordinates", false},
		{littleEndian[uint32]("% Height 240\n% Width 304\n"+datHeader, 0, 0), Size{}, "304x240", "file header", true},
		{bigEndian(davisHeader, 0, 0), Size{}, "346x260", "camera model", false},
		{csv("%geometry:1280,720\n"), Size{}, "1280x720", "file header", true},
		{csv("\"%geometry:1280\",\"720\",,\n"), Size{}, "1280x720", "file header", true},
		{[]byte("t,x@1280,y@720,on\r\n0,1,2,1\r\n"), Size{}, "1280x720", "file header", true},
		{csv("# width=64 height=48\n"), Size{}, "64x48", "file header", true},
		{csv("Width,64\nHeight,48\n"), Size{}, "64x48", "file header", true},
		{csv("# pixel size 15x15\n"), Size{}, "128x128", "largest coordinates", false},
		{[]byte("240 180\n0.5 1 2 1\n"), Size{}, "240x180", "file header", true},
		{[]byte("0.5 239 179 1\n"), Size{}, "240x180", "largest coordinates", false},
		{[]byte("0.5 240 179 1\n"), Size{}, "304x240", "largest coordinates", false},
		{[]byte("0.5 4095 9 1\n"), Size{}, "4096x10", "largest coordinates", false},
	} {
		_, s, err := decodeBytes(tc.data, Options{Size: tc.given})
		if err != nil || (Size{s.Width, s.Height}).String() != tc.size || s.SizeFrom != tc.from ||
			s.GeometryInFile != tc.inFile {
			t.Errorf("%q: got %+v, %v; want %s from %s", tc.data, s, err, tc.size, tc.from)
		}
	}

	wantError(t, raw("% geometry 2x2\n"), Options{}, "event 1", "2x2", "--size")
	wantError(t, raw("% geometry 9999x9999\n"), Options{}, "4096", "--size")
	wantError(t, raw(""), Options{Size: Size{1, 3}}, "1x3", "--size")
	wantError(t, raw(""), Options{Size: Size{5000, 3}}, "4096", "--size")
	wantError(t, bigEndian(davisHeader, 346<<12, 0), Options{}, "camera model", "--size")
}
