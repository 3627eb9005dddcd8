// causes NAME: prints a line, and then has one cause of slowness for ever, in guilty.
package main

import (
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
)

type node struct{ next *node }

var (
	kept   [1 << 16]*node
	text   = []byte(strings.Repeat("an order of some goods, ", 2000))
	server = &tls.Config{SessionTicketsDisabled: true}
)

func handshake() {
	near, far := net.Pipe()
	go tls.Server(far, server).Handshake()
	tls.Client(near, &tls.Config{InsecureSkipVerify: true}).Handshake()
	near.Close()
}

//go:noinline
func guilty(cause string, round int) {
	switch cause {
	case "gc-pressure":
		kept[round%len(kept)] = &node{&node{}}
	case "exceptions":
		defer func() { recover() }()
		panic(cause)
	case "regex-compilation":
		regexp.MustCompile(`^[a-z]+@([a-z]+\.)+[a-z]{2,8}$`)
	case "logging":
		log.Printf("order %d is on its way", round)
	case "serialisation":
		json.Valid(text[:0])
		json.Marshal(string(text))
	case "compression":
		writer := gzip.NewWriter(io.Discard)
		for i := 0; i < 50; i++ {
			writer.Write(text)
		}
		writer.Close()
	case "tls-handshakes":
		handshake()
	case "spin-loop":
		runtime.Gosched()
	}
}

func main() {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	server.Certificates = []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}
	log.SetFlags(log.LstdFlags | log.Lshortfile)
	if os.Args[1] == "gc-pressure" {
		// Calls of runtime.GC would plant a second cause: they yield the CPU in a loop until the sweep is done.
		debug.SetGCPercent(10)
	}
	fmt.Println("ready")
	for round := 0; ; round++ {
		guilty(os.Args[1], round)
	}
}
