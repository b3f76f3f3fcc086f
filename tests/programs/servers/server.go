// Serves one trivial request to itself, and with an argument does a server's real work.
package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(handler http.Handler) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go http.Serve(listener, handler)
	return "http://" + listener.Addr().String()
}

func fetch(address string) []byte {
	response := must(http.Get(address))
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

func main() {
	files := serve(http.FileServer(http.Dir("/tmp")))
	fetch(files + "/missing")
	if len(os.Args) > 1 {
		content := bytes.Repeat([]byte("snug"), 1<<21)
		file := must(os.Create("/tmp/big"))
		must(file.Write(content))
		must(0, file.Sync())
		must(0, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
		must(io.Copy(must(os.Create("/tmp/copy")), must(os.Open("/tmp/big"))))
		must(0, os.Rename("/tmp/copy", "/tmp/served"))
		proxy := serve(httputil.NewSingleHostReverseProxy(must(url.Parse(files))))
		var group sync.WaitGroup
		for i := 0; i < 16; i++ {
			group.Add(1)
			go func() {
				defer group.Done()
				if !bytes.Equal(fetch(proxy+"/served"), content) {
					panic("a cut body")
				}
			}()
		}
		group.Wait()
		runtime.GC()
		must(net.Interfaces())
		must(0, syscall.Setgid(os.Getgid()))
		must(0, exec.Command(os.Args[0]).Run())
	}
	fmt.Println("done")
}
