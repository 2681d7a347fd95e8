package commandline_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/measure/watch/commandline"
)

var outlines = map[string]string{
	"./node":                            "./node",
	"./node --api-token=S":              "./node ...",
	"./node S.py":                       "./node ...",
	"gst-launch-1.0 rtsp://admin:S@cam": "gst-launch-1.0 ...",
	"python3 x.py":                      "python3 x.py",
	"/venv/bin/python3.10 -u -X S -WS x.py S":   "/venv/bin/python3.10 ... x.py ...",
	"python3 -m robot.main S":                   "python3 -m robot.main ...",
	"python3 -um robot S":                       "python3 -um robot ...",
	"python3 -mrobot S":                         "python3 -mrobot ...",
	"python3 -c S S":                            "python3 ...",
	"python3 -uc S":                             "python3 ...",
	"python3 -cS S":                             "python3 ...",
	"python3 - S":                               "python3 ...",
	"python3 --new S":                           "python3 ...",
	"python3 -X":                                "python3 ...",
	"python_bridge S":                           "python_bridge ...",
	"bash -eu start.sh S":                       "bash ... start.sh ...",
	"bash -lc S":                                "bash ...",
	"sh -s S":                                   "sh ...",
	"sh +e -c S":                                "sh ...",
	"ros2 launch bot all.py token:=S":           "ros2 launch bot all.py ...",
	"ros2 launch -d bot all.py":                 "ros2 launch ... bot all.py",
	"ros2 launch all.py S":                      "ros2 launch all.py ...",
	"ros2 launch all token:=S":                  "ros2 launch all ...",
	"ros2 launch --launch-prefix S bot all.py":  "ros2 launch ...",
	"ros2 run bot camera S":                     "ros2 run bot camera ...",
	"ros2 run bot --prefix S camera":            "ros2 run bot ...",
	"ros2 param set S":                          "ros2 ...",
	"roslaunch bot all.launch S":                "roslaunch bot all.launch ...",
	"rosrun bot camera S":                       "rosrun bot camera ...",
	"env -u S TOKEN=S python3 x.py S":           "env ... python3 x.py ...",
	"env -S S":                                  "env ...",
	"taskset -c 2 chrt -f 50 nice -n5 ./node S": "taskset ... chrt ... nice ... ./node ...",
	"timeout -s INT 5 nohup ./node S":           "timeout ... nohup ./node ...",
	"timeout --signal S 5 ./node":               "timeout ...",
}

func TestAnOutlineHasOnlyWhatIsRun(t *testing.T) {
	for line, want := range outlines {
		if got := commandline.Outline(strings.Fields(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestPythonScript(t *testing.T) {
	for line, want := range map[string]string{
		"python3 -u a/x.py S":  "a/x.py",
		"python3 -m robot S":   "robot",
		"python3 -Bmrobot S":   "robot",
		"python3 -m":           "",
		"python3 -uc S":        "",
		"python_bridge S":      "",
		"env python3 x.py":     "",
		"pypy3 -X S --new S S": "",
		"":                     "",
	} {
		if got := commandline.PythonScript(strings.Fields(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// checkHidden puts a secret after each word, in the forms that no program's syntax takes for something to run.
func checkHidden(t *testing.T, args []string) {
	const secret = "hunter2"
	if strings.Contains(strings.Join(args, " "), secret) {
		return
	}
	for _, added := range [][]string{{"--token=" + secret}, {"--token", secret}} {
		for place := range args {
			line := slices.Insert(slices.Clone(args), place+1, added...)
			isValue := strings.HasPrefix(args[place], "-") // of an option, which shifts what follows
			shown := commandline.Outline(line) + commandline.PythonScript(line)
			if strings.Contains(shown, secret) && !isValue {
				t.Fatalf("%q shows as %s", line, shown)
			}
		}
	}
}

func TestAnUnknownOptionNeverShows(t *testing.T) {
	var words []string
	for line := range outlines {
		words = append(words, strings.Fields(line)...)
	}
	slices.Sort(words)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		args := make([]string, 1+random.IntN(5))
		for i := range args {
			args[i] = words[random.IntN(len(words))]
		}
		checkHidden(t, args)
	}
}

func FuzzOutline(f *testing.F) {
	for line := range outlines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) { checkHidden(t, strings.Split(line, " ")) })
}
