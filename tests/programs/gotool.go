// A small Go tool whose second input does far more than its first.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	must(os.WriteFile("first", []byte("one"), 0o644))
	if len(os.Args) > 1 {
		var group sync.WaitGroup
		for i := 0; i < 50; i++ {
			group.Add(1)
			go func(name string) {
				defer group.Done()
				must(os.MkdirAll(filepath.Join("tree", name), 0o755))
				must(os.WriteFile(filepath.Join("tree", name, "f"), make([]byte, 1<<20), 0o600))
				time.Sleep(time.Millisecond)
			}(fmt.Sprint(i))
		}
		group.Wait()
		runtime.GC()
		must(os.Rename("first", "second"))
		must(os.Symlink("second", "link"))
		must(os.Chtimes("second", time.Unix(1, 0), time.Unix(1, 0)))
		must(os.Truncate("second", 1))
		must(os.RemoveAll("tree"))
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGUSR1)
		must(syscall.Kill(os.Getpid(), syscall.SIGUSR1))
		<-signals
	}
	fmt.Println("done")
}
