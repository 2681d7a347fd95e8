package events

import (
	"encoding/binary"
	"fmt"
	"strings"
)

const (
	// notPixel marks the frame and IMU samples of a DAVIS, and jAER's special events.
	notPixel = 1 << 31
	// davisSpare is clear in every pixel event of a DAVIS.
	davisSpare = 0x3ff

	layoutAdvice = "give --format dvs128, dvs640 or davis, or " + exportAdvice
)

// addresses is what the bits of an AEDAT 2 address mean.
type addresses struct {
	xShift, xMask, yShift uint32
	polarity, trigger     uint32
	unused                uint32 // clear in every record
}

func (a *addresses) position(address uint32) (x, y uint16) {
	return uint16(address >> a.xShift & a.xMask), uint16(address >> a.yShift)
}

type chip struct {
	name string // a part of the jAER class name, in lower case
	addresses
	size Size
}

var (
	dvs128Addresses = addresses{xShift: 1, xMask: 0x7f, yShift: 8, polarity: 1, trigger: 1 << 15, unused: 0x7fff0000}
	dvs640Addresses = addresses{xShift: 1, xMask: 0x3ff, yShift: 11, polarity: 1, unused: 0x7fe00000}
	davisAddresses  = addresses{xShift: 12, xMask: 0x3ff, yShift: 22, polarity: 1 << 11, trigger: 1 << 10}

	dvs128       = chip{"dvs128", dvs128Addresses, Size{128, 128}}
	dvs640       = chip{"dvs640", dvs640Addresses, Size{640, 480}}
	unknownDAVIS = chip{name: "davis", addresses: davisAddresses}

	chips = []chip{
		dvs128,
		{"tmpdiff128", dvs128Addresses, Size{128, 128}},
		dvs640,
		{"davis240", davisAddresses, Size{240, 180}},
		{"davis346", davisAddresses, Size{346, 260}},
		{"davis640", davisAddresses, Size{640, 480}},
		unknownDAVIS,
	}
)

func namedChip(name string) (chip, bool) {
	class := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	for _, c := range chips {
		if strings.Contains(class, c.name) {
			return c, true
		}
	}
	return chip{}, false
}

// guessChip goes by the address bits in use.
func guessChip(header aedat2Header, records []byte, warnf warnFunc) (chip, error) {
	fitsDVS128 := !header.byV2E // It writes the other two layouts only.
	fitsDVS640 := true
	fitsDAVIS := true
	usesSpare := false
	for ; len(records) >= aedat2RecordSize; records = records[aedat2RecordSize:] {
		address := binary.BigEndian.Uint32(records)
		fitsDVS128 = fitsDVS128 && address&dvs128.unused == 0
		fitsDVS640 = fitsDVS640 && address&(dvs640.unused|notPixel) == 0 && dvs640.size.holds(dvs640.position(address))
		fitsDAVIS = fitsDAVIS && (address&(notPixel|davisAddresses.trigger) != 0 || address&davisSpare == 0)
		usesSpare = usesSpare || address&davisSpare != 0
	}
	switch {
	case fitsDVS128 && header.chipName == "":
		return dvs128, nil
	// The events at the right of a DVS640 would otherwise pass for the triggers of a DAVIS.
	case fitsDVS640 && usesSpare && header.chipName == "":
		if !header.byV2E {
			warnf("the header names no camera, and the addresses are read as a DVS640's; if that is wrong, %s",
				layoutAdvice)
		}
		return dvs640, nil
	case fitsDAVIS && !fitsDVS128:
		return unknownDAVIS, nil
	case header.chipName == "":
		return chip{}, fmt.Errorf("the AEDAT 2 header names no camera, and the addresses fit neither a DVS128, "+
			"a DVS640 nor a DAVIS; %s", exportAdvice)
	}
	return chip{}, fmt.Errorf("the AEDAT 2 camera %s is not known; %s", quote(header.chipName), layoutAdvice)
}
