package rosrobot

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Node is a node's name, without the slash.
type Node string

// The robot's nodes. A Stack has the lidar and the viewer only if it asks for them.
// It has the motors with IntraProcess, since rclcpp then sends nothing on a topic that nobody subscribes to.
const (
	Camera     Node = "camera"
	Lidar      Node = "lidar"
	Detector   Node = "detector"
	Viewer     Node = "viewer"
	Planner    Node = "planner"
	Controller Node = "controller"
	Motors     Node = "motors"
)

// FirstScan is the number of the lidar's first message. The camera's are numbered from 1.
const FirstScan = 1_000_000_001

// Stack says how the robot runs. The zero value is the four nodes in one C++ process, on one thread, with no work.
type Stack struct {
	Python       []Node   // these run on rclpy
	Together     [][]Node // each list has a process of its own; its first node decides the language
	Apart        bool     // each other node has its own process; by default there is one for each language
	IntraProcess bool     // C++ nodes in one process bypass the middleware
	Threads      int      // those of a multi-threaded executor; 0 is the single-threaded one

	Messages int                    // how many images; 50 by default
	Period   time.Duration          // the camera's; 20 ms by default
	Depth    int                    // of every queue; 10 by default
	Work     map[Node]time.Duration // how long a node spins before it publishes
	GPU      time.Duration          // how long the detector then waits for a kernel, on a fake driver

	// ControllerPeriod moves the controller's work to a timer, which uses the latest path, new or not.
	ControllerPeriod time.Duration
	// Viewer adds a second subscriber of the image, which publishes nothing.
	Viewer bool
	// LidarPeriod adds a second source, for as long as the camera runs. The planner makes a path of each scan too.
	LidarPeriod time.Duration
	// LidarTopic is "/scan" by default. With "/detections", that topic has two publishers.
	LidarTopic string

	// Faults is how many images are delayed by FaultDelay. Seed chooses them, and for each the work that takes longer:
	// the detector's, the planner's, the controller's or, if there is one, the kernel.
	Faults     int
	FaultDelay time.Duration
	Seed       uint64

	// DiesAfter gives a node a number of messages to work on. As it begins the next, its process gets SIGKILL.
	DiesAfter map[Node]int
}

// stage is a node's place in the graph.
type stage struct {
	node Node
	in   []string
	out  string
}

func (s Stack) withDefaults() Stack {
	s.Messages = cmp.Or(s.Messages, 50)
	s.Period = cmp.Or(s.Period, 20*time.Millisecond)
	s.Depth = cmp.Or(s.Depth, 10)
	s.LidarTopic = cmp.Or(s.LidarTopic, "/scan")
	return s
}

// stages returns the graph, with each node after those that feed it.
func (s Stack) stages() []stage {
	stages := []stage{{node: Camera, out: "/camera/image_raw"}}
	planner := stage{node: Planner, in: []string{"/detections"}, out: "/path"}
	if s.LidarPeriod > 0 {
		stages = append(stages, stage{node: Lidar, out: s.LidarTopic})
		planner.in = slices.Compact(append(planner.in, s.LidarTopic))
	}
	stages = append(stages, stage{node: Detector, in: []string{"/camera/image_raw"}, out: "/detections"})
	if s.Viewer {
		stages = append(stages, stage{node: Viewer, in: []string{"/camera/image_raw"}})
	}
	stages = append(stages, planner, stage{node: Controller, in: []string{"/path"}, out: "/cmd_vel"})
	if s.IntraProcess {
		stages = append(stages, stage{node: Motors, in: []string{"/cmd_vel"}})
	}
	return stages
}

// processes returns the nodes of each process.
func (s Stack) processes() [][]Node {
	processes := slices.Clone(s.Together)
	placed := slices.Concat(s.Together...)
	var inCPP, inPython []Node
	for _, stage := range s.stages() {
		switch {
		case slices.Contains(placed, stage.node):
		case s.Apart:
			processes = append(processes, []Node{stage.node})
		case slices.Contains(s.Python, stage.node):
			inPython = append(inPython, stage.node)
		default:
			inCPP = append(inCPP, stage.node)
		}
	}
	return slices.DeleteFunc(append(processes, inCPP, inPython), func(nodes []Node) bool { return len(nodes) == 0 })
}

// settings returns the arguments that all processes share.
func (s Stack) settings() []string {
	numbers := s.faults()
	numbers["depth"] = int64(s.Depth)
	numbers["threads"] = int64(s.Threads)
	numbers["camera.first"] = 1
	numbers["camera.period"] = int64(s.Period)
	numbers["camera.messages"] = int64(s.Messages)
	numbers["detector.gpu"] = int64(s.GPU)
	numbers["controller.period"] = int64(s.ControllerPeriod)
	if s.IntraProcess {
		numbers["intra"] = 1
	}
	if s.LidarPeriod > 0 {
		numbers["lidar.first"] = FirstScan
		numbers["lidar.period"] = int64(s.LidarPeriod)
		numbers["lidar.messages"] = max(1, int64(s.Messages)*int64(s.Period)/int64(s.LidarPeriod))
	}
	var all, settings []string
	for _, stage := range s.stages() {
		name := string(stage.node)
		all = append(all, name)
		settings = append(settings, name+".in="+strings.Join(stage.in, ","), name+".out="+stage.out)
		numbers[name+".work"] = int64(s.Work[stage.node])
		numbers[name+".dies_after"] = int64(s.DiesAfter[stage.node])
		if stage.out != "" {
			numbers[stage.out+".publishers"]++
		}
		for _, topic := range stage.in {
			numbers[topic+".subscribers"]++
		}
	}
	for name, number := range numbers {
		settings = append(settings, fmt.Sprintf("%s=%d", name, number))
	}
	return append(settings, "all="+strings.Join(all, ","))
}

// faults returns the settings that plant the faults, each on another image.
func (s Stack) faults() map[string]int64 {
	places := []string{"detector.fault", "planner.fault", "controller.fault"}
	if s.GPU > 0 {
		places = append(places, "detector.gpu-fault")
	}
	random := rand.New(rand.NewPCG(s.Seed, 0))
	delays := map[string]int64{}
	for _, index := range random.Perm(s.Messages)[:s.Faults] {
		delays[fmt.Sprintf("%s.%d", places[random.IntN(len(places))], index+1)] = int64(s.FaultDelay)
	}
	return delays
}
