package rosrobot

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/testenv"
)

// Run is one run of a stack. It can be started once.
type Run struct {
	// Script starts all processes and waits for them. It fails if one of them fails, other than by DiesAfter.
	// Start it through Args, which keeps it off the network.
	Script string

	dir         string
	processes   [][]Node
	usesNetwork bool
}

// Prepare compiles what a stack needs. It skips the test if that is rclpy and the distribution has none, or if this
// user cannot make a network namespace.
func (d Distribution) Prepare(t testing.TB, s Stack) Run {
	t.Helper()
	if len(s.Python) > 0 && !d.HasPython() {
		t.Skipf("%s has no rclpy", d.Name)
	}
	if d.Fake != "" {
		testenv.Tool(t, "cc")
	} else {
		probe := isolated("true")
		if output, err := exec.Command(probe[0], probe[1:]...).CombinedOutput(); err != nil {
			t.Skipf("cannot make a network namespace: %v: %s", err, output)
		}
	}
	r, err := d.PrepareIn(t.TempDir(), s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// PrepareIn is Prepare outside a test. The folder must be empty.
func (d Distribution) PrepareIn(dir string, s Stack) (Run, error) {
	built, err := d.build()
	if err != nil {
		return Run{}, err
	}
	s = s.withDefaults()
	if s.GPU > 0 {
		driver, err := buildDriver()
		if err != nil {
			return Run{}, err
		}
		if err := os.Symlink(filepath.Join(driver, "libcuda.so.1"), filepath.Join(dir, "libcuda.so.1")); err != nil {
			return Run{}, err
		}
	}
	r := Run{Script: filepath.Join(dir, "launch.bash"), dir: dir, processes: s.processes(), usesNetwork: d.Fake == ""}
	return r, os.WriteFile(r.Script, []byte(r.script(d, s, built)), 0o644)
}

// Args returns the command line that runs the stack in a new network namespace, unless it is on the fake. A wrapper,
// such as "jetlag", "watch", "--", runs in that namespace too, with the stack's command as its last arguments.
func (r Run) Args(wrapper ...string) []string {
	command := slices.Concat(wrapper, []string{"bash", r.Script})
	if !r.usesNetwork {
		return command
	}
	return isolated(command...)
}

func isolated(command ...string) []string {
	unshare := []string{"unshare", "--net"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	return slices.Concat(unshare, []string{"sh", "-c", `ip link set lo up multicast on && exec "$@"`, "sh"}, command)
}

// The nodes of a process that has ended are marked as done, so that the others do not wait for them.
const scriptStart = `dir=%s
settings=(%s)
export RMW_IMPLEMENTATION=rmw_cyclonedds_cpp ROS_LOG_DIR=$dir FAKEROS_DIR=$dir LD_LIBRARY_PATH=$dir:$LD_LIBRARY_PATH
unset CYCLONEDDS_URI

process() {
	local nodes=$1 expected=$2
	"${@:3}" "dir=$dir" "nodes=$nodes" "${settings[@]}"
	local status=$?
	for node in ${nodes//,/ }; do : >"$dir/$node.done"; done
	((status == 0 || status == expected))
}

`

const scriptEnd = `
failed=0
for id in "${ids[@]}"; do wait "$id" || failed=1; done
exit $failed
`

// killed is the status that a shell gives to a process that SIGKILL ended.
const killed = 128 + 9

func (r Run) script(d Distribution, s Stack, built string) string {
	var script strings.Builder
	inCPP := quote(filepath.Join(built, "build/nodes"))
	inPython := quote(python, filepath.Join(built, "nodes/nodes.py"))
	if d.Fake != "" {
		inCPP = quote(filepath.Join(built, "fake"), filepath.Join(built, "librclcpp.so"))
		inPython = quote(filepath.Join(built, "fake"), filepath.Join(built, "_rclpy.so"))
		fmt.Fprintf(&script, "export ROS_DISTRO=%s\n", d.Fake)
	} else {
		fmt.Fprintf(&script, ". %s/setup.bash\n", quote(d.Prefix))
	}
	fmt.Fprintf(&script, scriptStart, quote(r.dir), quote(s.settings()...))
	for _, nodes := range r.processes {
		program := inCPP
		if slices.Contains(s.Python, nodes[0]) {
			program = inPython
		}
		var names []string
		status := 0
		for _, node := range nodes {
			names = append(names, string(node))
			if s.DiesAfter[node] > 0 {
				status = killed
			}
		}
		fmt.Fprintf(&script, "process %s %d %s &\nids+=($!)\n", strings.Join(names, ","), status, program)
	}
	return script.String() + scriptEnd
}

// quote makes words of the shell.
func quote(words ...string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(quoted, " ")
}
