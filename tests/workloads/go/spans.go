// Alternates two spans and no span in one function, 60/30/10.
package main

import (
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
)

var sink int

//go:noinline
func work(turns int) {
	for turn := 0; turn < turns; turn++ {
		sink += turn
	}
}

func inSpan(trace string, span string, others int, turns int) {
	labels := []string{"trace_id", strings.Repeat(trace, 16), "span_id", strings.Repeat(span, 8)}
	for other := 0; other < others; other++ {
		labels = append(labels, fmt.Sprint("span_i", other), "0123456789abcdef")
	}
	pprof.Do(context.Background(), pprof.Labels(labels...), func(context.Context) { work(turns) })
}

func main() {
	fmt.Println("warm")
	// Rounds of one length could keep step with the sampling timer.
	for draw := uint32(1); ; draw = draw*1664525 + 1013904223 {
		turns := 35000 + int(draw>>15)
		inSpan("aa", "11", 0, 6*turns)
		inSpan("BB", "22", 5, 3*turns)
		inSpan("no", "no", 0, turns)
	}
}
