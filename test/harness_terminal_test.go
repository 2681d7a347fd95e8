package test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"jetlag/internal/testkit/testenv"
)

// A screen is a shell in tmux, so that a real terminal interprets what jetlag writes.
type screen struct{ *user }

func newScreen(u *user) screen {
	testenv.Tool(u.t, "tmux")
	s := screen{u}
	// A server in the foreground ends with the test. A socket's path must be short.
	server := u.command("tmux", "-S", "tmux", "-f", os.DevNull, "-u", "-D").start()
	u.t.Cleanup(func() { _ = server.Wait() })
	eventually(u.t, "tmux", func() bool { return u.command("tmux", "-S", "tmux", "-N", "start-server").Run() == nil })
	s.tmux("new-session", "-d", "-x80", "-y24",
		"env", "-u", "NO_COLOR", "TERM=screen", "LC_ALL=C.UTF-8", "PS1=$ ", "HISTFILE=", "J="+binary, "bash", "--norc")
	return s
}

func (s screen) tmux(args ...string) string {
	s.t.Helper()
	return s.command("tmux", append([]string{"-S", "tmux", "-u"}, args...)...).start().exits(0).stdout.String()
}

func (s screen) keys(keys ...string) { s.tmux(append([]string{"send-keys"}, keys...)...) }

// text returns what the screen shows, and what has scrolled off it.
func (s screen) text() string { return s.tmux("capture-pane", "-p", "-S", "-") }

func (s screen) await(pattern string) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Log(s.text())
		}
	}()
	eventually(s.t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(s.text()) })
}

func (s screen) awaitClean() {
	s.t.Helper()
	eventually(s.t, "the view to be gone, and the whole screen to scroll", func() bool {
		region := s.tmux("display", "-p", "#{scroll_region_upper} #{e|-:#{pane_height},#{scroll_region_lower}}")
		return region == "0 1\n" && !strings.Contains(s.text(), "max a second")
	})
}

// killJob sends SIGKILL to the leader of the job in the foreground, or with a sign of -1 to all of it.
func (s screen) killJob(sign int) {
	shell := strings.TrimSpace(s.tmux("display", "-p", "#{pane_pid}"))
	stat := string(must(os.ReadFile("/proc/" + shell + "/stat")))
	const foregroundGroup = 7
	if leader := must(strconv.Atoi(strings.Fields(stat)[foregroundGroup])); leader > 1 {
		_ = syscall.Kill(sign*leader, syscall.SIGKILL)
	}
}
