// Package tegra tells which NVIDIA Jetson this is, and finds its knobs and its sensors. It holds no
// policy: it does not choose settings, remember old ones or keep to a power mode's caps.
//
// Knobs and sensors are found by the files that exist, so an unknown board or a PC gets what it
// has. Finding them reads no file that disturbs the board, and no temperature or power.
//
// It has been tested on fake boards only.
package tegra
