// Package rosrobot runs a small robot on real ROS 2 or on the fake, and reads the robot's own account of its messages:
//
//	/camera -> /camera/image_raw -> /detector -> /detections -> /planner -> /path -> /controller -> /cmd_vel
//
// The image is a sensor_msgs/Image, stamped before the camera's work. The others are std_msgs/UInt64. Each carries the
// number of the image that led to it. The nodes wait until they have found each other, and end by themselves.
//
//	for _, ros := range rosrobot.Installed(t) {
//		run := ros.Prepare(t, rosrobot.Stack{Messages: 100, Apart: true, Python: []rosrobot.Node{rosrobot.Planner}})
//		args := run.Args("jetlag", "watch", "--") // or run.Args(), unwatched
//		output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
//		...
//		for _, message := range run.Account(t).Messages() { ... message.Latency ... }
//	}
//
// Each run on real ROS 2 has a network namespace of its own, with only loopback, so runs may be parallel. Its
// middleware is Cyclone DDS. The nodes are compiled on their first use, which is slow for C++, and kept in the user's
// cache folder.
package rosrobot

import (
	"os"
	"path/filepath"
	"testing"

	"jetlag/internal/testkit/fakeros"
)

// ROS 2 is built for the system's Python, which need not be the first in PATH.
const python = "/usr/bin/python3"

// Distribution is an installed ROS 2, or the fake.
type Distribution struct {
	Name   string // that of its folder, such as "humble"
	Prefix string // the folder with its setup.bash
	Fake   fakeros.Dialect
}

// Fakes returns the fake in both of the dialects that jetlag follows.
func Fakes() []Distribution {
	return []Distribution{{Name: "fake-humble", Fake: fakeros.Humble}, {Name: "fake-jazzy", Fake: fakeros.Jazzy}}
}

// Installed is like Find, but with none it skips the test, even in CI.
func Installed(t testing.TB) []Distribution {
	t.Helper()
	found := Find()
	if len(found) == 0 {
		t.Skip("no ROS 2 with rclcpp, sensor_msgs and rmw_cyclonedds_cpp is in $JETLAG_ROS, or else in /opt/ros")
	}
	return found
}

// Find returns the distributions that have rclcpp, the messages and Cyclone DDS. It looks in the folders that
// $JETLAG_ROS lists, as PATH does, or else in /opt/ros/*.
func Find() []Distribution {
	prefixes := filepath.SplitList(os.Getenv("JETLAG_ROS"))
	if len(prefixes) == 0 {
		prefixes, _ = filepath.Glob("/opt/ros/*") // the pattern is valid
	}
	var found []Distribution
	for _, prefix := range prefixes {
		d := Distribution{Name: filepath.Base(prefix), Prefix: prefix}
		if d.has("rclcpp") && d.has("sensor_msgs") && d.has("rmw_cyclonedds_cpp") {
			found = append(found, d)
		}
	}
	return found
}

// HasPython reports whether the distribution has rclpy.
func (d Distribution) HasPython() bool { return d.Fake != "" || d.has("rclpy") }

func (d Distribution) has(rosPackage string) bool {
	_, err := os.Stat(filepath.Join(d.Prefix, "share/ament_index/resource_index/packages", rosPackage))
	return err == nil
}
