// Writes Go's own CPU and heap profiles of work that recurses and inlines: profiled ROUNDS CPU-FILE HEAP-FILE.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"strconv"
)

var kept [][]int

func mix(n int) int { return n*1103515245 + 12345 }

func shuffled(size int) []int {
	numbers := make([]int, size)
	for i := 1; i < size; i++ {
		numbers[i] = mix(numbers[i-1])
	}
	return numbers
}

func even(depth int) []int {
	if depth == 0 {
		return shuffled(2000)
	}
	return odd(depth - 1)
}

func odd(depth int) []int {
	numbers := even(depth - 1)
	sort.Ints(numbers)
	return append(shuffled(500), numbers...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	runtime.MemProfileRate = 4096
	must(0, pprof.StartCPUProfile(must(os.Create(os.Args[2]))))
	for round := range must(strconv.Atoi(os.Args[1])) {
		if numbers := even(6); round%10 == 0 {
			kept = append(kept, numbers)
		}
	}
	pprof.StopCPUProfile()
	runtime.GC()
	must(0, pprof.WriteHeapProfile(must(os.Create(os.Args[3]))))
}
