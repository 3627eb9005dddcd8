// An HTTP server on loopback, with clients of its own that make 4,000 requests.
package main

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
)

func serve(response http.ResponseWriter, request *http.Request) {
	items := map[string][]int{}
	for i := 0; i < 50; i++ {
		items[strconv.Itoa(i)] = make([]int, i)
	}
	packer := gzip.NewWriter(response)
	json.NewEncoder(packer).Encode(items)
	packer.Close()
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(serve))
	var clients sync.WaitGroup
	for client := 0; client < 4; client++ {
		clients.Add(1)
		go func() {
			defer clients.Done()
			for i := 0; i < 1000; i++ {
				response, err := server.Client().Get(server.URL)
				if err != nil {
					panic(err)
				}
				io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		}()
	}
	clients.Wait()
}
