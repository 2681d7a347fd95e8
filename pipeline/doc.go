// Package pipeline runs event-camera frames on a fixed schedule, and times each one.
//
// A frame stages its events, copies them to the GPU, folds them into a time surface, fits local
// planes for optical flow, copies a short list back and synchronizes. [Open] prepares a
// [Pipeline]; [Pipeline.Run] takes frames from a [Source] and hands each finished [Frame], with
// its list and its times, to the caller. [Scene] and [Recording] are ready-made sources, a
// camera is a [LiveSource], and [Reference] says what each result must be.
//
// The loop allocates nothing, but a garbage collector that other goroutines keep busy still
// lengthens its tail. The jetlag command therefore gives it a process of its own.
package pipeline
