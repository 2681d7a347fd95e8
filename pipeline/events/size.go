package events

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxSide is the largest width or height of a sensor, in pixels.
const MaxSide = 4096

// Size is a sensor's size in pixels.
type Size struct{ Width, Height int }

// String returns the size in the form "640x480".
func (s Size) String() string { return fmt.Sprintf("%dx%d", s.Width, s.Height) }

// ParseSize reads a size in the form "640x480". Each side must be from 1 to [MaxSide].
func ParseSize(text string) (Size, error) {
	width, height, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(text), "×", "x"), "x")
	w, errW := strconv.Atoi(strings.TrimSpace(width))
	h, errH := strconv.Atoi(strings.TrimSpace(height))
	size := Size{w, h}
	if errW == nil && errH == nil && size.valid() {
		return size, nil
	}
	return Size{}, fmt.Errorf("size %s is not WIDTHxHEIGHT with sides from 1 to %d, such as 640x480",
		quote(text), MaxSide)
}

func (s Size) valid() bool {
	return s.Width >= 1 && s.Width <= MaxSide && s.Height >= 1 && s.Height <= MaxSide
}

func (s Size) holds(x, y uint16) bool { return int(x) < s.Width && int(y) < s.Height }

// The values of Summary.SizeFrom.
const (
	fromFlag        = "--size"
	fromHeader      = "file header"
	fromCamera      = "camera model"
	fromCoordinates = "largest coordinates"
)

// sensor is the area that events must lie in, and how it is known.
// While the size is left to the coordinates, it is the largest allowed.
type sensor struct {
	Size
	from string
}

// sizeHints is what a file's header tells about its sensor.
type sizeHints struct {
	stated string // as "WxH", unparsed so that --size can override a faulty one
	camera Size
}

func (h sizeHints) sensor(given Size) (sensor, error) {
	switch {
	case given != Size{}:
		return sensor{given, fromFlag}, nil
	case h.stated != "":
		size, err := ParseSize(h.stated)
		if err != nil {
			return sensor{}, fmt.Errorf("the header's %w; give the right one with --size", err)
		}
		return sensor{size, fromHeader}, nil
	case h.camera != Size{}:
		return sensor{h.camera, fromCamera}, nil
	}
	return sensor{Size{MaxSide, MaxSide}, fromCoordinates}, nil
}

// joinSides spells a size that a header gives as two values, either of which may be absent.
func joinSides(width, height string) string {
	if width == "" || height == "" {
		return ""
	}
	return width + "x" + height
}

func (s sensor) outside(e Event) error {
	if e.X >= MaxSide || e.Y >= MaxSide {
		return fmt.Errorf("x=%d, y=%d is beyond the largest --size, %dx%d; the file may be damaged",
			e.X, e.Y, MaxSide, MaxSide)
	}
	return fmt.Errorf("x=%d, y=%d is outside the %v sensor (from %s); give the right size with --size",
		e.X, e.Y, s.Size, s.from)
}

// knownSensors is ordered by area.
var knownSensors = []Size{
	{128, 128},  // DVS128
	{240, 180},  // DAVIS240
	{304, 240},  // ATIS
	{320, 240},  // DVXplorer Lite
	{346, 260},  // DAVIS346
	{320, 320},  // GenX320
	{640, 480},  // Prophesee Gen3, DVXplorer
	{1280, 720}, // Prophesee Gen4, IMX636
	{1280, 800}, // CeleX-V
	{1280, 960}, // Samsung Gen4
}

// smallestSensor returns the smallest known sensor with a pixel at x, y, or else a tight fit.
func smallestSensor(x, y uint16) Size {
	for _, size := range knownSensors {
		if size.holds(x, y) {
			return size
		}
	}
	return Size{int(x) + 1, int(y) + 1}
}
