package telemetry

import (
	"bufio"
	"os"
	"os/exec"
	"testing"
	"time"

	"jetlag/internal/sys/proctree"

	"jetlag/internal/sys/mono"
)

func TestAProgramIncludesItsDescendantsButJetlagDoesNot(t *testing.T) {
	// The inner shell takes 40 MB, and uses 200 ms of CPU time by its own account. Then it waits for its input to end.
	const node = `big=$(head -c 40000000 /dev/zero | tr '\0' x)
		while read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/$$/stat; [ $((user+system)) -lt 20 ]; do :; done
		echo ready; read -r _`
	launcher := exec.Command("sh", "-c", `sh -c "$0"; echo ended; read -r _`, node)
	input, err := launcher.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := launcher.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := launcher.Start(); err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	lines := bufio.NewScanner(output)
	readProgram := usageReader(launcher.Process.Pid, proctree.Members{})
	readOwn := usageReader(os.Getpid(), proctree.Members{})
	ownBefore := readOwn()

	lines.Scan()
	during := readProgram()
	if during.cpu < 200*time.Millisecond || during.resident < 40e6 {
		t.Errorf("while the node runs: %+v", during)
	}
	if own := readOwn(); own.resident == 0 || own.resident > ownBefore.resident+30e6 || own.cpu > mono.ProcessCPU() {
		t.Errorf("jetlag's own use went from %+v to %+v", ownBefore, own)
	}

	_, _ = input.Write([]byte("\n"))
	lines.Scan()
	after := readProgram()
	_ = input.Close()
	_ = launcher.Wait() // Its last read fails.
	total := launcher.ProcessState.UserTime() + launcher.ProcessState.SystemTime()
	if after.cpu < during.cpu || after.cpu > total || after.resident == 0 || after.resident > 30e6 {
		t.Errorf("after the node: %+v, of %v in all", after, total)
	}
	if left := readProgram(); left.resident != 0 {
		t.Errorf("after the launcher: %+v", left)
	}
}
