package cudaops_test

import (
	"cmp"
	"errors"
	"fmt"

	"jetlag/cudaops"
)

// This sends four bytes to the GPU and back.
func Example() {
	roundTrip := func() error {
		driver, err := cudaops.Load("")
		if err != nil {
			return err
		}
		context, err := driver.NewContext(0, cudaops.Spin)
		if err != nil {
			return err
		}
		defer context.Close()
		stream, streamErr := context.NewStream()
		buffer, bufferErr := context.Alloc(4)
		if err := cmp.Or(streamErr, bufferErr); err != nil {
			return err
		}
		back := make([]byte, 4)
		err = cmp.Or(stream.CopyIn(buffer, []byte("ping")), stream.CopyOut(back, buffer), stream.Synchronize())
		fmt.Printf("%s from %s\n", back, context.Device().Name)
		return err
	}
	if err := roundTrip(); err != nil {
		fmt.Println(err)
	}
}

// A failed call names its likely fix, and what a board lacks can be told from a fault.
func ExampleError() {
	var err error = &cudaops.Error{Call: "cuMemAlloc_v2", Code: 2}
	fmt.Println(err)
	fmt.Println(errors.Is(err, errors.ErrUnsupported))
	// Output:
	// cuMemAlloc_v2: CUDA_ERROR_OUT_OF_MEMORY (2): free memory on the GPU; a Jetson's GPU shares the system's memory
	// false
}
