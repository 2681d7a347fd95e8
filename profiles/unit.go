package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"jetlag/internal/sys/files"
	"jetlag/internal/sys/lockfile"
)

// Unit applies the persisted profile at boot. It exists only while one is persisted, however jetlag was installed.
const Unit = "jetlag-clocks.service"

const (
	unitDir     = "/etc/systemd/system"
	wantsDir    = unitDir + "/multi-user.target.wants"
	unitHeading = "# Written by jetlag clocks apply --persist, and removed by jetlag clocks restore.\n"

	packagedProgram = "/usr/bin/jetlag"
)

const unitText = unitHeading + `[Unit]
Description=jetlag's persisted clock profile
# nvpmodel writes the limits that a profile keeps within, and would overwrite it.
After=nvpmodel.service nvpower.service sys-kernel-debug.mount
RequiresMountsFor=` + DefaultStateDir + `

[Service]
Type=oneshot
ExecStart=%s clocks boot
TimeoutStartSec=60
# The unit stays active, so that its guard and its trial live on until the shutdown sends them SIGTERM.
RemainAfterExit=yes

[Install]
WantedBy=multi-user.target
`

// installUnit writes and enables the unit. The notes say what might keep it from running.
func (s store) installUnit() (notes []string, err error) {
	program, notes, err := s.bootProgram()
	if err != nil {
		return nil, err
	}
	if err := replaceForGood(filepath.Join(s.Root, unitDir, Unit), fmt.Appendf(nil, unitText, program)); err != nil {
		return nil, err
	}
	wants, err := files.OpenState(filepath.Join(s.Root, wantsDir))
	if err != nil {
		return nil, err
	}
	defer wants.Close()
	if err := wants.Symlink("../"+Unit, Unit); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if !exists(filepath.Join(s.Root, "run/systemd/system")) {
		notes = append(notes, "systemd is not running here, so nothing may start "+Unit+
			": have the boot run "+program+" clocks boot, as from /etc/rc.local")
	}
	return notes, syncFolder(wants)
}

// removeUnit leaves a unit of the same name that jetlag did not write.
func (s store) removeUnit() error {
	path := filepath.Join(s.Root, unitDir, Unit)
	if text, _, _ := readPlain(path); !strings.HasPrefix(string(text), unitHeading) {
		return nil
	}
	if err := removeForGood(filepath.Join(s.Root, wantsDir, Unit)); err != nil {
		return err
	}
	return removeForGood(path)
}

// bootProgram returns the jetlag that the unit runs. That is this one, unless this one sees the board from outside.
func (s store) bootProgram() (program string, notes []string, err error) {
	if s.Root != "/" {
		if !exists(filepath.Join(s.Root, packagedProgram)) {
			notes = append(notes, Unit+" runs the board's "+packagedProgram+": see that the package is installed there")
		}
		return packagedProgram, notes, nil
	}
	if program, err = os.Executable(); err != nil {
		return "", nil, err
	}
	if err := checkBootProgram(program); err != nil {
		return "", nil, fmt.Errorf("each boot would run %s as root, and %w: "+
			"install the package, or run a copy made with sudo install jetlag /usr/local/bin", program, err)
	}
	return program, nil, nil
}

// plainPath needs no quoting in a unit.
var plainPath = regexp.MustCompile(`^[\w./+-]+$`)

// checkBootProgram refuses a program that another user could replace, or that a reboot may delete, as from /tmp.
func checkBootProgram(program string) error {
	if !plainPath.MatchString(program) {
		return errors.New("systemd might misread its path")
	}
	for path := program; path != "/"; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if !lockfile.IsOurs(info) || info.Mode().Perm()&0o002 != 0 {
			return fmt.Errorf("other users can write to %s", path)
		}
	}
	return nil
}
