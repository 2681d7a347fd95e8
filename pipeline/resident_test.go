package pipeline_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/testkit/fakecuda"
	"jetlag/pipeline"
)

func resident(driver *cudaops.Driver) pipeline.Config {
	return pipeline.Config{Sensor: qvga, Driver: driver, Strategy: pipeline.Strategy{Submit: pipeline.SubmitResident}}
}

// The period is longer than the kernel's life of a second.
func checkRenewal(t *testing.T, driver *cudaops.Driver) {
	config := resident(driver)
	config.Period = 1100 * time.Millisecond
	checkAgainstCPU(t, config, sceneFrames(3000, 2))
}

func TestResidentKernelIsRenewedBetweenFrames(t *testing.T) {
	t.Parallel()
	fake := fakecuda.New(t)
	checkRenewal(t, must(cudaops.Load(fake.Path)))
	if launches := fake.Counts(t)["resident"]; launches < 2 || launches > 20 {
		t.Errorf("%d launches in 2.2 s", launches)
	}
}

func TestGPUResidentKernelIsRenewedBetweenFrames(t *testing.T) { checkRenewal(t, realDriver(t)) }

func checkAbandoned(t *testing.T, driver *cudaops.Driver) {
	config := resident(driver)
	in := sceneFrames(3000, 4)
	config.Context = must(driver.NewContext(0, cudaops.Spin))
	defer config.Context.Close()
	p := must(pipeline.Open(config))
	reference := must(pipeline.NewReference(qvga, pipeline.Flow))
	defer p.Close()
	source := in
	err := p.Run(t.Context(), &source, func(f *pipeline.Frame) error {
		if f.Digest != reference.Digest(in[f.Index]) {
			t.Errorf("frame %d is wrong", f.Index)
		}
		if f.Index != 1 {
			return nil
		}
		// Nobody tells the kernel to leave, so this returns only because it leaves by itself.
		began := time.Now()
		defer func() { t.Logf("the kernel left after %v", time.Since(began)) }()
		return config.Context.Synchronize()
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestResidentKernelLeavesByItself(t *testing.T) {
	t.Parallel()
	checkAbandoned(t, fakeDriver(t))
}

func TestGPUResidentKernelLeavesByItself(t *testing.T) { checkAbandoned(t, realDriver(t)) }

// With room for one block at a time, the first block's lease runs out in the middle of the frame.
func TestResidentKernelResumesAFrame(t *testing.T) {
	t.Parallel()
	checkAgainstCPU(t, resident(fakeDriver(t, "resident_room=1")), sceneFrames(3000, 1))
}

// The bus may deliver the list after the word that announces it.
func TestWritesThatArriveOutOfOrder(t *testing.T) {
	t.Parallel()
	driver := fakeDriver(t, "reorder_stores=1")
	for _, strategy := range []pipeline.Strategy{{Submit: pipeline.SubmitResident}, {Wait: pipeline.WaitFlag}} {
		config := pipeline.Config{Sensor: qvga, Driver: driver, Strategy: strategy}
		if checkAgainstCPU(t, config, sceneFrames(3000, 6)) == 0 {
			t.Errorf("%v: no flow", strategy)
		}
	}
}

func TestWhatTheBoardCannotDoIsRefusedWithItsReason(t *testing.T) {
	for setting, c := range map[string]struct {
		strategy pipeline.Strategy
		want     string
	}{
		"graphs=0":       {pipeline.Strategy{Submit: pipeline.SubmitGraph}, "CUDA 10.1"},
		"can_map_host=0": {pipeline.Strategy{Wait: pipeline.WaitFlag}, "cannot map host memory"},
		"timer_step=0":   {pipeline.Strategy{Submit: pipeline.SubmitResident}, "could not bound its life"},
	} {
		driver := fakeDriver(t, setting)
		_, err := pipeline.Open(pipeline.Config{Sensor: qvga, Driver: driver, Strategy: c.strategy})
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", setting, err)
		}
		checkAgainstCPU(t, pipeline.Config{Sensor: qvga, Driver: driver}, sceneFrames(300, 2))
	}
}

func TestAFaultWhilePollingIsAnError(t *testing.T) {
	t.Parallel()
	for _, strategy := range []pipeline.Strategy{{Wait: pipeline.WaitFlag}, {Submit: pipeline.SubmitResident}} {
		// The GPU never gets to the work, and the driver says why when asked.
		// Only a resident kernel calibrates, with 16 waits.
		waits := "2"
		if strategy.Submit == pipeline.SubmitResident {
			waits = "18"
		}
		driver := fakeDriver(t, "hold_us=1e9", "fail.cuStreamSynchronize="+waits, "code=999")
		config := pipeline.Config{Sensor: qvga, Driver: driver, Strategy: strategy, DeviceTime: pipeline.StampOff}
		p := must(pipeline.Open(config))
		in := sceneFrames(10, 1)
		err := p.Run(t.Context(), &in, func(*pipeline.Frame) error { return nil })
		_ = p.Close()
		if err == nil || !strings.Contains(err.Error(), "CUDA_ERROR_UNKNOWN") {
			t.Errorf("%+v: got %v", strategy, err)
		}
	}
}

// Events are staged in 32 bits where they fit. Each frame has one that barely does or does not, under a later bell.
func checkNarrowEvents(t *testing.T, driver *cudaops.Driver) {
	odd := []pipeline.Event{
		pipeline.NewEvent(511, 255, true, 1<<14-1),
		pipeline.NewEvent(319, 239, true, 1<<14-1),
		pipeline.NewEvent(5, 5, false, 1<<14),
		pipeline.NewEvent(512, 5, false, 0),
		pipeline.NewEvent(5, 256, false, 0),
		pipeline.NewEvent(65535, 65535, true, 0),
		pipeline.NewEvent(5, 5, false, -1),
	}
	in := sceneFrames(2003, 2*len(odd))
	for i, event := range odd {
		in[2*i].Events[1200+i] = event
		in[2*i+1].Events[2002] = event
	}
	checkAgainstCPU(t, resident(driver), in)
}

func TestNarrowEvents(t *testing.T) { checkNarrowEvents(t, fakeDriver(t, "multiprocessors=10")) }

func TestGPUNarrowEvents(t *testing.T) { checkNarrowEvents(t, realDriver(t)) }
