package preload

import (
	"strings"
	"testing"
)

func TestProcessName(t *testing.T) {
	for command, want := range map[string]string{
		"/opt/robot/bin/vision --fast":                         "vision",
		"/opt/ros/lib/container --ros-args -r __node:=front":   "front",
		"talker __name:=old_style":                             "old_style",
		"/usr/bin/python3.10 -u -X dev /home/a/detect.py --on": "detect.py",
		"python -m robot.main":                                 "robot.main",
		"python3 -c print(1)":                                  "python3",
		"python3 -uc connect('token')":                         "python3",
		"python3 -mrobot token":                                "robot",
		"":                                                     "",
	} {
		equal(t, processName(strings.Split(command, " ")), want)
	}
	equal(t, processName([]string{"worker --token=a/b"}), "")
}

func TestNamesakesAreToldApart(t *testing.T) {
	arguments := map[string]bool{}
	for command, want := range map[string]string{
		"python3 main.py":          "/home/a",
		"python3 ../b/main.py":     "/home/b",
		"python3 /opt/c/main.py":   "/opt/c",
		"python3 /opt/c/main.py 2": "/opt/c",
		"./vision":                 "/usr/bin",
	} {
		var id identity
		copy(id.command[:], strings.ReplaceAll(command, " ", "\x00"))
		copy(id.folder[:], "/home/a")
		copy(id.program[:], "/usr/bin/program")
		p := id.describe()
		equal(t, p.Folder, want)
		arguments[p.Arguments] = true
	}
	equal(t, len(arguments), 5)
}

func TestFunctionName(t *testing.T) {
	for symbol, want := range map[string]string{
		"cuStreamWaitValue64_v2_ptsz": "cuStreamWaitValue64",
		"__pread64_chk":               "pread",
		"clock_nanosleep":             "clock_nanosleep",
	} {
		equal(t, functionName(symbol), want)
	}
}

// The whole names are as c++filt gives them.
func TestKernelName(t *testing.T) {
	for symbol, want := range map[string]string{
		"_Z4blurPfi":         "blur",
		"_Z5scale5Image":     "scale",
		"_ZL6hiddenv":        "hidden",
		"_Z3addILi4EEvPf":    "add",
		"_ZN2nsL6hiddenEv":   "ns::hidden",
		"sm80_xmma_gemm":     "sm80_xmma_gemm",
		"_Z99cut_short":      "_Z99cut_short",
		"_Z9999999999999999": "_Z9999999999999999",

		"_ZN2at6native29vectorized_elementwise_kernel" +
			"ILi4ENS0_11FillFunctorIfEEEEviT0_": "at::native::vectorized_elementwise_kernel",
		"_ZN2at6native12_GLOBAL__N_18max_poolIfEEvv": "at::native::max_pool",
		"_ZN21_INTERNAL_5f3a_4_a_cu4blurEv":          "blur",
		"_ZN2ns4blurB5cxx11Ev":                       "ns::blur",
		"_ZN4GemmIfE3runEv":                          "Gemm::run",
		"_ZNSt3foo3barEv":                            "std::foo::bar",
	} {
		equal(t, kernelName(symbol), want)
	}
}

// The stand-in cuts a long symbol short, and the demangler refuses what is left of its template arguments.
func TestKernelNameOfACutSymbol(t *testing.T) {
	const arguments = "ILi4EN2cv5ImageIfEENS0_4InfoIS1_EEE"
	for start, want := range map[string]string{
		"_Z6fillIt":           "fillIt",
		"_Z3fIx":              "fIx",
		"_ZN2IO5Image6fillIt": "IO::Image::fillIt",
	} {
		for length := 1; length < len(arguments); length++ {
			equal(t, kernelName(start+arguments[:length]), want)
		}
	}
}

// Without a bound, the demangler takes hours over this symbol.
func TestKernelNameOfNestedConversions(t *testing.T) {
	symbol := "_Z" + strings.Repeat("NcvT_I", 34)
	equal(t, kernelName(symbol), symbol)
}
