package cut

import (
	"fmt"
	"strconv"
	"strings"
)

const maxWaitsPerFrame = 64

// Rule says where frames are cut. The zero value finds that out for each thread.
type Rule struct {
	nvtx, kernel string
	waits        int
	callbacks    bool
	// gpuOnly says that no thread without GPU work belongs to a frame.
	gpuOnly bool
}

// ParseRule reads "auto", "auto:gpu", "nvtx:NAME", "kernel:NAME", "sync" or "sync:N".
// A NAME that ends in * stands for all that begin so.
func ParseRule(text string) (Rule, error) {
	kind, name, _ := strings.Cut(text, ":")
	switch {
	case text == "auto":
		return Rule{}, nil
	case text == "auto:gpu":
		return Rule{gpuOnly: true}, nil
	case text == "sync":
		return Rule{waits: 1}, nil
	case kind == "sync":
		n, err := strconv.Atoi(name)
		if err != nil || n < 1 || n > maxWaitsPerFrame {
			return Rule{}, fmt.Errorf(
				"%q: sync:N takes the number of waits in a frame, from 1 to %d",
				text,
				maxWaitsPerFrame,
			)
		}
		return Rule{waits: n}, nil
	case kind == "nvtx" && name != "":
		return Rule{nvtx: name}, nil
	case kind == "kernel" && name != "":
		return Rule{kernel: name}, nil
	}
	return Rule{}, fmt.Errorf("%q is none of auto, auto:gpu, nvtx:NAME, kernel:NAME, sync and sync:N", text)
}

// String gives the rule as ParseRule reads it.
func (r Rule) String() string {
	switch {
	case r.nvtx != "":
		return "nvtx:" + r.nvtx
	case r.kernel != "":
		return "kernel:" + r.kernel
	case r.waits > 0:
		return "sync:" + strconv.Itoa(r.waits)
	case r.gpuOnly:
		return "auto:gpu"
	}
	return "auto"
}

// IsAuto reports whether the frames are found out from the thread's calls.
func (r Rule) IsAuto() bool { return r == Rule{gpuOnly: r.gpuOnly} }

// isMarked reports whether the program itself tells where its frames begin and end.
func (r Rule) isMarked() bool { return r.nvtx != "" || r.callbacks }

func matches(want, name string) bool {
	if prefix, ok := strings.CutSuffix(want, "*"); ok {
		return strings.HasPrefix(name, prefix)
	}
	return name == want
}

func (r Rule) matchesRange(name string) bool {
	return matches(r.nvtx, name) || unnumbered(name) == r.nvtx
}

func (r Rule) matchesKernel(name string) bool {
	bare := name[strings.LastIndexByte(name, ':')+1:]
	return matches(r.kernel, name) || matches(r.kernel, bare)
}

// unnumbered turns "frame 17" into "frame". A name such as "camera2" keeps its number.
func unnumbered(name string) string {
	i := len(name)
	for i > 0 && name[i-1] >= '0' && name[i-1] <= '9' {
		i--
	}
	if i == len(name) {
		return name
	}
	if stem := strings.TrimRight(name[:i], " #:=_-"); stem != "" && len(stem) < i {
		return stem
	}
	return name
}
