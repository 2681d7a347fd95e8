package cudaops_test

import (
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
		stream, err := context.NewStream()
		if err != nil {
			return err
		}
		buffer, err := context.Alloc(4)
		if err != nil {
			return err
		}
		if err := stream.CopyIn(buffer, []byte("ping")); err != nil {
			return err
		}
		back := make([]byte, 4)
		if err := stream.CopyOut(back, buffer); err != nil {
			return err
		}
		if err := stream.Synchronize(); err != nil {
			return err
		}
		fmt.Printf("%s from %s\n", back, context.Device().Name)
		return nil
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
