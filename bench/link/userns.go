package link

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// StartAsRoot starts this program again as the root of a new user namespace,
// where it may make network namespaces.
func StartAsRoot() (*exec.Cmd, error) {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("this workload needs root or a user namespace, and making one failed: %w", err)
	}
	return cmd, nil
}
