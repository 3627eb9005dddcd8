// allocate ROUNDS: as allocate.c, on Go's heap, and on goroutines whose stacks have to grow.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

var kept []byte

//go:noinline
func large() {
	kept = make([]byte, 7000)
	kept = make([]byte, 7000)
}

//go:noinline
func medium() {
	for i := 0; i < 8; i++ {
		kept = make([]byte, 500)
	}
}

//go:noinline
func small() {
	for i := 0; i < 10; i++ {
		kept = make([]byte, 200)
	}
}

//go:noinline
func deep(depth int) {
	if depth > 0 {
		deep(depth - 1)
		return
	}
	large()
	medium()
	small()
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	fmt.Println("started")
	fmt.Scanln()
	done := make(chan bool)
	for round := 0; round < rounds; round++ {
		depth := round % 400
		go func() {
			deep(depth)
			done <- true
		}()
		<-done
		time.Sleep(900 * time.Microsecond)
	}
}
