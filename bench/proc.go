package main

import (
	"os"
	"regexp"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// clockTick is the unit of CPU time in /proc.
const clockTick = 10 * time.Millisecond

// usage is what a process and its forks have consumed.
type usage struct {
	cpu           time.Duration
	residentBytes int // of the process alone
	forks         int // that are still running
}

func usageOf(pid int) (usage, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return usage{}, err
	}
	var u usage
	for _, process := range all {
		stat, err := process.Stat()
		switch {
		case err != nil && process.PID == pid:
			return usage{}, err
		case stat.PID == pid:
			u.residentBytes = stat.ResidentMemory()
		case stat.PPID == pid:
			u.forks++
		default:
			continue
		}
		u.cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
	}
	return u, nil
}

// timed runs f, and returns the CPU time that a process and its forks took meanwhile.
func timed(pid int, f func() error) (time.Duration, error) {
	before, err := usageOf(pid)
	if err != nil {
		return 0, err
	}
	if err := f(); err != nil {
		return 0, err
	}
	after, err := usageOf(pid)
	return after.cpu - before.cpu, err
}

// cpuClocks reads the exact CPU time of some processes, for runs too short for
// clockTick. It leaves out those that have ended.
func cpuClocks(pids []int) map[int]time.Duration {
	clocks := map[int]time.Duration{}
	for _, pid := range pids {
		var now unix.Timespec
		if unix.ClockGettime(^int32(pid)<<3|2, &now) == nil { // as clock_getcpuclockid(3) numbers it
			clocks[pid] = time.Duration(now.Nano())
		}
	}
	return clocks
}

// withChildren returns a process and those that it has started.
func withChildren(pid int) []int {
	pids := []int{pid}
	all, _ := procfs.AllProcs() // usageOf reports a /proc that cannot be read
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == pid {
			pids = append(pids, stat.PID)
		}
	}
	return pids
}

func peakResident(pid int) (uint64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return status.VmHWM, err
}

var modelName = regexp.MustCompile(`model name\s*: (.+)`)

// processorName does without procfs.CPUInfo, which compiles only for Linux.
func processorName() string {
	info, err := os.ReadFile("/proc/cpuinfo")
	if match := modelName.FindSubmatch(info); err == nil && match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}
