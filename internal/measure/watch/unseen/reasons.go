package unseen

import (
	"os"
	"strings"
)

// A reason is what a doubt says after the name of the process, and what to do about it.
type reason struct{ text, next string }

const (
	usesGPU   = "uses the GPU unseen, probably because "
	mayUseGPU = "may use the GPU unseen: jetlag cannot inspect it, because "

	hasCapabilities  = "it has file capabilities (setcap)"
	dropCapabilities = "Remove them with setcap -r for this run; for real-time priority, raise ulimit -r instead."
	isSetID          = "it is setuid or setgid"
	dropSetID        = "Watch a copy of it without that bit, which makes the loader ignore jetlag's library."
	isOtherUser      = "it runs as another user"
	runAsThatUser    = "Run jetlag watch as that user, and start the process without changing users."
)

// whyUnseen explains a process that maps libcuda and not the control file.
func whyUnseen(d procDir, control controlFile) reason {
	environment := "\x00" + d.read("environ")
	switch {
	case d.isSetID():
		return reason{usesGPU + isSetID, dropSetID}
	case d.hasFileCapabilities():
		return reason{usesGPU + hasCapabilities, dropCapabilities}
	case isStatic(d.path("exe")):
		return reason{usesGPU + "it is statically linked", "Link it dynamically, so that it can load jetlag's library."}
	case !d.hasPath(control.path) && d.isInOtherMountNamespace():
		return reason{
			usesGPU + "it is in another mount namespace",
			"Run jetlag watch inside that container or sandbox.",
		}
	case !strings.Contains(environment, "\x00LD_PRELOAD=") || !strings.Contains(environment, control.dir):
		return reason{
			usesGPU + "its environment was cleared",
			"Pass LD_PRELOAD and the JETLAG_ variables on to it; sudo and env -i drop them.",
		}
	case d.isOtherUserThan(control.owner):
		return reason{usesGPU + isOtherUser, runAsThatUser}
	}
	return reason{
		usesGPU + "it has an LD_PRELOAD of its own",
		"Add to the variable instead of replacing it, as in LD_PRELOAD=$LD_PRELOAD:yours.so.",
	}
}

// whyUnreadable explains a process whose mappings may not be read.
func whyUnreadable(d procDir) reason {
	const runAsRoot = "Run jetlag as root, and in a container with --cap-add SYS_PTRACE, so that it can tell."
	switch {
	case d.isSetID():
		return reason{mayUseGPU + isSetID, dropSetID}
	case d.hasFileCapabilities():
		return reason{mayUseGPU + hasCapabilities, dropCapabilities}
	case d.isOtherUserThan(os.Geteuid()):
		return reason{mayUseGPU + isOtherUser, runAsRoot}
	}
	return reason{mayUseGPU + "it is not dumpable", runAsRoot}
}

func (d procDir) isSetID() bool {
	user, effectiveUser := d.ids("Uid")
	group, effectiveGroup := d.ids("Gid")
	return user != effectiveUser || group != effectiveGroup
}

// hasFileCapabilities goes by the process, as its file may be unknown. Only root and ambient capabilities come without.
func (d procDir) hasFileCapabilities() bool {
	const root = 0
	isSet := func(label string) bool { return strings.Trim(d.status(label), "0") != "" }
	return d.isOtherUserThan(root) && isSet("CapPrm") && !isSet("CapAmb")
}

func (d procDir) isOtherUserThan(user int) bool {
	_, effective := d.ids("Uid")
	return effective != user
}

// hasPath reports whether a file is there as the process sees the mounts.
func (d procDir) hasPath(path string) bool {
	_, err := os.Stat(d.path("root") + path)
	return err == nil
}

func (d procDir) isInOtherMountNamespace() bool {
	theirs, _ := os.Readlink(d.path("ns/mnt"))
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	return theirs != ours
}
