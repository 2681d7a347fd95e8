package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// long reads the file of an 8-hour run at 1 kHz. It takes CPU time, which other work on the machine disturbs least.
func (b *bench) long() error {
	if err := writeLongRun(b.runFile(), longFrames); err != nil {
		return err
	}
	fmt.Printf("\nreading %d frames with telemetry and evidence, on one core\n", longFrames)
	for _, line := range []string{"report", "report --format html", "why"} {
		command := b.command(line, b.runFile())
		command.Env = append(os.Environ(), "GOMAXPROCS=1")
		text, err := output(command)
		if err != nil {
			return err
		}
		if !bytes.Contains(bytes.ReplaceAll(text, []byte(","), nil), fmt.Append(nil, longWorstFrame)) {
			return fmt.Errorf("%s does not name the worst frame, %d", line, longWorstFrame)
		}
		usage, _ := command.ProcessState.SysUsage().(*syscall.Rusage)
		seconds := (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
		fmt.Printf("%-21s %.1f million frames a second, us a frame %s, MB of memory %s",
			line, longFrames/seconds/1e6, b.against(1e6*seconds/longFrames, 0.5),
			b.against(float64(usage.Maxrss)*1024/1e6, 150))
		if strings.HasSuffix(line, "html") {
			fmt.Print(", MB of HTML ", b.against(float64(len(text))/1e6, 5))
		}
		fmt.Println()
	}
	return nil
}
