package fakeboard

import "errors"

func (*Board) serve(string) error { return errors.New("go-fuse does not build for 32-bit ARM") }
