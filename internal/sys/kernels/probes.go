package kernels

import (
	"structs"

	"jetlag/cudaops"
)

// This file mirrors the structures of cuda/probes.h.

// Idle is the parameter of the kernel "idle". That waits for Ticks, and then writes Value to Flag unless Flag is zero.
type Idle struct {
	_            structs.HostLayout
	Flag         cudaops.Pointer
	Value, Ticks uint32
}

// Scan is the parameter of the kernel "scan", which reads Words words of 8 bytes from Data.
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
