package proctree

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// OwnID returns the id that a process or thread has in its own PID namespace. If that cannot be read, as before
// Linux 4.1, it returns the given one.
func OwnID(id int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", id))
	_, rest, found := strings.Cut(string(status), "\nNSpid:")
	if !found {
		return id
	}
	ids, _, _ := strings.Cut(rest, "\n")
	own, _ := strconv.Atoi(ids[strings.LastIndex(ids, "\t")+1:])
	return own
}
