// Package sudo tells on whose behalf root is running.
package sudo

import (
	"errors"
	"fmt"
	"os"
	"strconv"
)

// User is the one who ran sudo.
type User struct{ UID, GID uint32 }

// Invoker returns the user who ran sudo, or nil if this process does not run under it.
func Invoker() (*User, error) {
	uid := os.Getenv("SUDO_UID")
	if os.Geteuid() != 0 || uid == "" || uid == "0" {
		return nil, nil
	}
	return parse(uid, os.Getenv("SUDO_GID"))
}

func parse(uid, gid string) (*User, error) {
	userID, userErr := strconv.ParseUint(uid, 10, 32)
	groupID, groupErr := strconv.ParseUint(gid, 10, 32)
	if err := errors.Join(userErr, groupErr); err != nil {
		return nil, fmt.Errorf("SUDO_UID and SUDO_GID do not name a user: %w", err)
	}
	return &User{UID: uint32(userID), GID: uint32(groupID)}, nil
}
