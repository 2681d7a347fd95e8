package program

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// User is who the program runs as.
type User struct {
	syscall.Credential
	Name string
	env  []string
}

// Invoker returns the user who ran sudo, or nil if jetlag does not run under it.
func Invoker() (*User, error) {
	uid := os.Getenv("SUDO_UID")
	if os.Geteuid() != 0 || uid == "" || uid == "0" {
		return nil, nil
	}
	credential, err := parseCredential(uid, os.Getenv("SUDO_GID"))
	if err != nil {
		return nil, fmt.Errorf("SUDO_UID and SUDO_GID do not name a user: %w; "+
			"unset them to run the program as root", err)
	}
	u := &User{Credential: credential, Name: cmp.Or(os.Getenv("SUDO_USER"), uid)}
	// The GPU of a Jetson needs the group "video". A user from a directory service is not in /etc/passwd.
	if account, _ := user.LookupId(uid); account != nil {
		u.Name = account.Username
		u.env = []string{"HOME=" + account.HomeDir, "USER=" + account.Username, "LOGNAME=" + account.Username}
		groups, _ := account.GroupIds()
		for _, text := range groups {
			if id, err := parseID(text); err == nil {
				u.Groups = append(u.Groups, id)
			}
		}
	}
	return u, nil
}

func parseCredential(uid, gid string) (syscall.Credential, error) {
	userID, err := parseID(uid)
	if err != nil {
		return syscall.Credential{}, err
	}
	groupID, err := parseID(gid)
	return syscall.Credential{Uid: userID, Gid: groupID}, err
}

func parseID(text string) (uint32, error) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err
}
