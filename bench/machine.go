package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"

	"golang.org/x/sys/unix"
)

// machine describes where the figures come from.
func machine() string {
	model := runtime.GOARCH
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpuinfo); m != nil {
		model = string(m[1])
	}
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only for a bad pointer
	kernel := regexp.MustCompile(`^[\d.]+`).Find(system.Release[:])
	return fmt.Sprintf("%s, %d cores, Linux %s, %s.", model, runtime.NumCPU(), kernel, runtime.Version())
}
