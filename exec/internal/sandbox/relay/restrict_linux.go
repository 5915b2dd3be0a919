package relay

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// restrict confines the calling thread, which is the one that an init function keeps until it calls exec.
func restrict() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot give up privileges: %w", err)
	}
	var none [2]unix.CapUserData // with its capabilities, root could get round the rules
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("cannot give up capabilities: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFD, 0, 0); errno != 0 {
		return fmt.Errorf("cannot take on the rules of Landlock: %w", errno)
	}
	return unix.Close(rulesetFD)
}
