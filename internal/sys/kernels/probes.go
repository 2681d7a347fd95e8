package kernels

import (
	"structs"

	"jetlag/cudaops"
)

// This file mirrors the structures of cuda/probes.h.

// Idle is the parameter of the kernel "idle", which does nothing for so many ticks, and then sets a flag if it has one.
type Idle struct {
	_            structs.HostLayout
	Flag         cudaops.Pointer
	Value, Ticks uint32
}

// Scan is the parameter of the kernel "scan", which reads so many 8-byte words.
type Scan struct {
	_         structs.HostLayout
	Data, Out cudaops.Pointer
	Words     uint32
	_         uint32
}

// ScanOut is what Scan.Out points to: how long the first block took.
type ScanOut struct {
	_                  structs.HostLayout
	Ticks, Cycles, Sum uint32
}
