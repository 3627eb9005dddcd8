// Go calls C, which calls Go, which calls C. A thread that C started does the same.
package main

// void c_outer(void);
// void c_spin(void);
// void c_start_thread(void);
import "C"
import "os"

var sink uint64

//go:noinline
func spin() {
	for turn := 0; turn < 200000; turn++ {
		sink = sink*31 + 7
	}
}

//export callback
func callback() {
	spin()
	C.c_spin()
}

func main() {
	os.Stdin.Read(make([]byte, 1))
	if os.Args[1] == "thread" {
		C.c_start_thread()
	} else {
		C.c_outer()
	}
}
