// SPDX-License-Identifier: MIT
// Spends the milliseconds on each line of input in a goroutine, 101 calls deep.
package main

import (
	"fmt"
	"time"
)

// It has no frame, and enough work that samples cannot miss it.
//
//go:noinline
func leaf(n int) int {
	for i := 0; i < 16; i++ {
		n = n*n + 1
	}
	return n
}

//go:noinline
func descend(depth int, until time.Time) (sum int) {
	var padding [100]int
	if depth > 0 {
		padding[depth%100] = descend(depth-1, until)
		return padding[sum%100]
	}
	for time.Now().Before(until) {
		for i := 0; i < 100000; i++ {
			sum += leaf(i)
		}
	}
	return sum & 63
}

func main() {
	fmt.Println("ready")
	done := make(chan int)
	for {
		var milliseconds time.Duration
		if _, err := fmt.Scan(&milliseconds); err != nil {
			return
		}
		go func() { done <- descend(100, time.Now().Add(milliseconds*time.Millisecond)) }()
		<-done
		fmt.Println("done")
	}
}
