package program

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"jetlag/internal/sys/sudo"
)

// User is who the program runs as.
type User struct {
	syscall.Credential
	Name string
	env  []string
}

// Invoker returns the user who ran sudo, or nil if jetlag does not run under it.
func Invoker() (*User, error) {
	invoker, err := sudo.Invoker()
	if err != nil {
		return nil, fmt.Errorf("%w; unset them to run the program as root", err)
	}
	if invoker == nil {
		return nil, nil
	}
	uid := fmt.Sprint(invoker.UID)
	u := &User{
		Credential: syscall.Credential{Uid: invoker.UID, Gid: invoker.GID},
		Name:       cmp.Or(os.Getenv("SUDO_USER"), uid),
	}
	// The GPU of a Jetson needs the group "video". A user from a directory service is not in /etc/passwd.
	if account, _ := user.LookupId(uid); account != nil {
		u.Name = account.Username
		u.env = []string{"HOME=" + account.HomeDir, "USER=" + account.Username, "LOGNAME=" + account.Username}
		groups, _ := account.GroupIds()
		for _, text := range groups {
			if id, err := strconv.ParseUint(text, 10, 32); err == nil {
				u.Groups = append(u.Groups, uint32(id))
			}
		}
	}
	return u, nil
}
