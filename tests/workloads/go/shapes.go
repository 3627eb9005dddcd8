// Spends CPU time in the shape of stack that its argument names.
package main

import (
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

var sink uint64
var kept []byte
var budget = 400 * time.Millisecond

//go:noinline
func busy() bool {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano()+usage.Stime.Nano() < int64(budget)
}

//go:noinline
func spin() {
	for turn := 0; turn < 200000; turn++ {
		sink = sink*31 + 7
	}
}

func inlinedInner() {
	spin() // calls spin
}

func inlinedOuter() {
	inlinedInner() // calls inlinedInner
}

//go:noinline
func calls() {
	inlinedOuter() // calls inlinedOuter
}

//go:noinline
func clock() {
	for turn := 0; turn < 5000; turn++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

// Large allocations are made on the system stack.
//
//go:noinline
func allocate() {
	for turn := 0; turn < 100; turn++ {
		kept = make([]byte, 40000)
	}
}

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		return 0
	}
	return recurse(depth-1) + 1
}

// Each new goroutine has to grow its stack.
//
//go:noinline
func grow() {
	var group sync.WaitGroup
	group.Add(1)
	go func() {
		recurse(800)
		group.Done()
	}()
	group.Wait()
}

//go:noinline
func signalSelf() {
	for turn := 0; turn < 100; turn++ {
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGWINCH)
	}
}

//go:noinline
func fault(pointer *uint64) {
	sink = *pointer
}

//go:noinline
func rescue() {
	spin()
	recover()
}

//go:noinline
func panics() {
	defer rescue()
	fault(nil)
}

// A second in all.
//
//go:noinline
func naps() {
	for nap := 0; nap < 10; nap++ {
		for left := (syscall.Timespec{Nsec: 1e8}); syscall.Nanosleep(&left, &left) != nil; {
		}
	}
	os.Exit(0)
}

func main() {
	shape := map[string]func(){"calls": calls, "clock": clock, "allocate": allocate, "grow": grow,
		"signal": signalSelf, "panic": panics, "naps": naps}[os.Args[1]]
	if os.Args[1] == "signal" {
		runtime.LockOSThread()
		signal.Notify(make(chan os.Signal, 1), syscall.SIGWINCH)
	}
	// The share of whole stacks is judged on these, which takes more samples.
	if name := os.Args[1]; name == "allocate" || name == "clock" || name == "signal" {
		budget *= 3
	}
	// Waits for a line or the end of its input, so that a test can attach first.
	os.Stdin.Read(make([]byte, 1))
	for busy() {
		shape()
	}
}
