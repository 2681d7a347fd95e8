package rosrobot

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jetlag/scripts/shapes/robot"
)

// Run is one run of a stack. It can be started once.
type Run struct {
	// Script starts all processes and waits for them. It fails if one of them fails, other than by DiesAfter.
	// Start it through Args, which keeps it off the network.
	Script string

	dir       string
	processes [][]Node
}

// Prepare compiles what a stack needs. It skips the test if that is rclpy and the distribution has none, or if this
// user cannot make a network namespace.
func (d Distribution) Prepare(t testing.TB, s Stack) Run {
	t.Helper()
	if len(s.Python) > 0 && !d.HasPython() {
		t.Skipf("%s has no rclpy", d.Name)
	}
	probe := isolated("true")
	if output, err := exec.Command(probe[0], probe[1:]...).CombinedOutput(); err != nil {
		t.Skipf("cannot make a network namespace: %v: %s", err, output)
	}
	built, err := d.build()
	if err != nil {
		t.Fatal(err)
	}
	s = s.withDefaults()
	dir := t.TempDir()
	if s.GPU > 0 {
		if _, err := robot.Build(dir); err != nil {
			t.Fatal(err)
		}
	}
	r := Run{Script: filepath.Join(dir, "launch.bash"), dir: dir, processes: s.processes()}
	if err := os.WriteFile(r.Script, []byte(r.script(d, s, built)), 0o644); err != nil {
		t.Fatal(err)
	}
	return r
}

// Args returns the command line that runs the stack in a new network namespace. A wrapper, such as "jetlag", "watch",
// "--", runs in that namespace too, with the stack's command as its last arguments.
func (r Run) Args(wrapper ...string) []string {
	return isolated(slices.Concat(wrapper, []string{"bash", r.Script})...)
}

func isolated(command ...string) []string {
	unshare := []string{"unshare", "--net"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	return slices.Concat(unshare, []string{"sh", "-c", `ip link set lo up multicast on && exec "$@"`, "sh"}, command)
}

// The nodes of a process that has ended are marked as done, so that the others do not wait for them.
const scriptStart = `. %s/setup.bash
dir=%s
settings=(%s)
export RMW_IMPLEMENTATION=rmw_cyclonedds_cpp ROS_LOG_DIR=$dir LD_LIBRARY_PATH=$dir:$LD_LIBRARY_PATH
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
	fmt.Fprintf(&script, scriptStart, quote(d.Prefix), quote(r.dir), quote(s.settings()...))
	for _, nodes := range r.processes {
		program := quote(filepath.Join(built, "build/nodes"))
		if slices.Contains(s.Python, nodes[0]) {
			program = quote(python, filepath.Join(built, "nodes/nodes.py"))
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
