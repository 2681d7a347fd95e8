package unseen

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var systemDirs = []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}

// systemTools are those that a launch script leaves running with privileges, and that link too much to be cleared by
// their files.
var systemTools = []string{
	"sudo", "su", "runuser", "pkexec", "newgrp", "sg",
	"sh", "bash", "dash", "zsh",
	"ping", "ping6", "arping", "ip", "tcpdump", "dumpcap", "ptp4l", "phc2sys", "chronyd",
	"ssh", "ssh-agent", "gpg-agent", "dbus-daemon",
	"mount", "umount", "fusermount", "fusermount3",
	"systemctl", "journalctl", "dmesg", "nvpmodel", "tegrastats",
}

// plainLibraries load nothing that could use the GPU, unless the program asks them to.
var plainLibraries = []string{"libc", "libm", "libpthread", "librt", "libgcc_s", "libstdc++", "libcap", "libatomic"}

// isPlainlyNoGPUProgram judges a process by the first word of its command line, since its executable is hidden along
// with its mappings. So is its working folder, which leaves a relative path unknown.
func isPlainlyNoGPUProgram(command string) bool {
	if filepath.IsAbs(command) {
		return isSystemTool(command) || cannotLoadCUDA(command)
	}
	if strings.Contains(command, "/") {
		return false
	}
	for _, dir := range systemDirs {
		path := filepath.Join(dir, strings.TrimPrefix(command, "-")) // A login shell has a dash before its name.
		if _, err := os.Stat(path); err == nil {
			return isPlainlyNoGPUProgram(path)
		}
	}
	return false
}

// isSystemTool minds the folder, since a robot's own node may well be called ping.
func isSystemTool(path string) bool {
	return slices.Contains(systemDirs, filepath.Dir(path)) && slices.Contains(systemTools, filepath.Base(path))
}

// cannotLoadCUDA reports whether an executable links only plain libraries, and opens no other.
func cannotLoadCUDA(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false // Opening a pipe would block.
	}
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	libraries, err := file.ImportedLibraries()
	if err != nil || len(libraries) == 0 || slices.ContainsFunc(libraries, mayLoadMore) {
		return false
	}
	symbols, err := file.DynamicSymbols()
	opensLibraries := func(s elf.Symbol) bool { return s.Name == "dlopen" || s.Name == "dlmopen" }
	return err == nil && !slices.ContainsFunc(symbols, opensLibraries)
}

func mayLoadMore(name string) bool {
	isPlain := slices.ContainsFunc(plainLibraries, func(library string) bool { return isLibrary(name, library) })
	return !isPlain && !strings.HasPrefix(name, "ld-linux")
}

// isStatic reports whether an executable starts without the loader, which is what preloads.
func isStatic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
