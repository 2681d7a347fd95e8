package serial

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jetlag/internal/link/serial/wire"
	"jetlag/internal/testkit/fakeline"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"/dev/ttyTHS1":                "serial:/dev/ttyTHS1?baud=115200",
		"///dev/ttyUSB0?BAUD= 921600": "serial:/dev/ttyUSB0?baud=921600",
		"":                            "names no port",
		"ttyUSB0":                     "serial:/dev/ttyUSB0",
		"/dev/ttyS1?baud=115,200":     "in plain digits",
		"/dev/ttyS1?baud=300":         "9600 to",
		"/dev/ttyS1?parity=even":      "takes only baud",
	} {
		if got := fmt.Sprint(Parse(text)); !strings.Contains(got, want) {
			t.Errorf("%q: %s", text, got)
		}
	}
}

// The files are as a kernel writes them, for a port that is a pty here.
func TestAConsoleOrALoginIsRefusedBeforeItIsOpened(t *testing.T) {
	_, port := fakeline.Port(t)
	var node unix.Stat_t
	if err := unix.Stat(port, &node); err != nil {
		t.Fatal(err)
	}
	number := fmt.Sprintf("%d:%d", unix.Major(node.Rdev), unix.Minor(node.Rdev))
	for _, c := range []struct {
		says  string
		files map[string]string
	}{
		{"is a console", map[string]string{
			"sys/class/tty/console/active": "tty0 ttyTCU0",
			"sys/class/tty/ttyTCU0/dev":    number,
		}},
		{"is a console", map[string]string{"proc/consoles": "ttyS0                -W- (EC p a)    " + number}},
		{`a login on it, "agetty" (pid 812)`, map[string]string{
			"proc/812/stat": fmt.Sprint("812 (agetty) S 1 812 812 ", node.Rdev, " 812"),
		}},
		{"", map[string]string{
			"proc/consoles": "ttyS0 -W- (EC p a) 4:64",
			"proc/812/stat": "812 (agetty) S 1 812 812 1088 812",
		}},
	} {
		o := &opener{path: port, baud: 115200, system: system{root: t.TempDir()}}
		for name, text := range c.files {
			path := filepath.Join(o.system.root, name)
			err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text+"\n"), 0o600))
			if err != nil {
				t.Fatal(err)
			}
		}
		stream, err := o.open()
		if err == nil {
			_ = stream.Close()
		}
		refused := errors.As(err, new(wire.PermanentError)) && strings.Contains(err.Error(), c.says)
		if c.says == "" && err != nil || c.says != "" && !refused {
			t.Errorf("%v: %v", c.files, err)
		}
	}
}

func TestRefusalsNameTheirFix(t *testing.T) {
	o := &opener{path: "/dev/ttyTHS1"}
	if err := o.explain(fs.ErrPermission, nil); !strings.Contains(err.Error(), "dialout") {
		t.Error(err)
	}
	if fix := o.system.loginFix(o.path); !strings.Contains(fix, "disable --now nvgetty") {
		t.Error(fix)
	}
}
