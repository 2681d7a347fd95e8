// Package fakeros builds a fake ROS 2: libraries that make the calls which the real ones were seen to make, in the same
// order and across the same libraries. Its middleware is named pipes in the folder $FAKEROS_DIR.
//
// All nodes and topics lie in the namespace $FAKEROS_NAMESPACE. If $FAKEROS_TRACE is set, each tracepoint is printed.
package fakeros

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Sources is the folder c.
//
//go:embed c
var Sources embed.FS

// A Dialect is the distribution that the fake passes for.
type Dialect string

// The dialects. Only Humble and Jazzy are faithful beyond their symbols.
const (
	Untraced Dialect = "untraced" // built without tracepoints
	Galactic Dialect = "galactic"
	Humble   Dialect = "humble"
	Iron     Dialect = "iron"
	Jazzy    Dialect = "jazzy"
	Kilted   Dialect = "kilted"
)

// Build puts the folder c into an empty folder, and beside it libtracetools.so, librcl.so, and the two client
// libraries, librclcpp.so and _rclpy.so.
func Build(dir string, dialect Dialect) error {
	if err := os.CopyFS(dir, Sources); err != nil {
		return err
	}
	for _, library := range []string{
		"libtracetools.so c/tracetools.c",
		"librcl.so c/rcl.c -ltracetools",
		"librclcpp.so c/client.c -lrcl -ltracetools -DPYTHON=0",
		"_rclpy.so c/client.c -lrcl -ltracetools -DPYTHON=1",
	} {
		// Ubuntu links its packages so, and no call within one library can then be intercepted.
		flags := strings.Fields("-shared -fPIC -Wl,-Bsymbolic-functions -o " + library)
		if err := Compile(dir, dialect, flags...); err != nil {
			return err
		}
	}
	return nil
}

// Compile runs the C compiler in a folder that Build has filled. Its output must go there too.
func Compile(dir string, dialect Dialect, args ...string) error {
	// Without optimization, each function has a frame of its own on the stack.
	flags := strings.Fields("-std=gnu11 -O0 -Wall -D_GNU_SOURCE -pthread -Ic -L. " +
		"-Wl,--disable-new-dtags,-rpath,$ORIGIN")
	flags = append(flags, "-DDIALECT="+strings.ToUpper(string(dialect)))
	compile := exec.Command("cc", slices.Concat(flags, args, []string{"-ldl"})...)
	compile.Dir = dir
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", compile, err, output)
	}
	return nil
}
