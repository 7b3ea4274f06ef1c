// SPDX-License-Identifier: MIT

// Goroutines call a function with early exits while their stacks grow. Prints each result.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func pick(number int) int {
	var frame [64]int
	frame[number%64] = number
	runtime.Gosched()
	kept := frame[number%64]
	if number%2 == 0 {
		return kept + 1000
	}
	return kept
}

//go:noinline
func descend(depth int, results []int) {
	if depth < len(results) {
		results[depth] = pick(depth)
		descend(depth+1, results)
	}
}

func main() {
	var group sync.WaitGroup
	var results [4][200]int
	for i := range results {
		group.Add(1)
		go func(own []int) {
			defer group.Done()
			descend(0, own)
		}(results[i][:])
	}
	group.Wait()
	for i := range results {
		for _, result := range results[i] {
			fmt.Println(result)
		}
	}
}
