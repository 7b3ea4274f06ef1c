// SPDX-License-Identifier: MIT

// Steps that overlap on the same threads, as each sleeps before its work.
package main

import (
	"sync"
	"time"
)

//go:noinline
func leaf(id int) int {
	return id + 1
}

//go:noinline
func step(id int) int {
	time.Sleep(time.Millisecond)
	return leaf(id) + 1
}

func main() {
	var running sync.WaitGroup
	for first := 0; first < 40; first += 10 {
		running.Add(1)
		go func(first int) {
			for id := first; id < first+10; id++ {
				step(id)
			}
			running.Done()
		}(first)
	}
	running.Wait()
	leaf(1000)
}
