// SPDX-License-Identifier: MIT

// For each line MILLISECONDS: calls echo() for so long, and answers how many results were wrong.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

var numbers, wrong atomic.Int64

//go:noinline
func growStack(depth int) byte {
	var padding [512]byte
	if depth > 0 {
		padding[depth] = growStack(depth - 1)
	}
	return padding[depth/2]
}

//go:noinline
func echo(number int64) int64 {
	growStack(int(number % 32))
	runtime.Gosched()
	if number%8 == 0 {
		panic(number)
	}
	return number
}

func check(number int64) {
	defer func() {
		if (recover() == number) != (number%8 == 0) {
			wrong.Add(1)
		}
	}()
	if echo(number) != number {
		wrong.Add(1)
	}
}

func main() {
	var length time.Duration
	fmt.Println("ready")
	for {
		if _, err := fmt.Scan(&length); err != nil {
			return
		}
		for end := time.Now().Add(length * time.Millisecond); time.Now().Before(end); {
			var group sync.WaitGroup
			for i := 0; i < 16; i++ {
				group.Add(1)
				go func() {
					defer group.Done()
					for call := 0; call < 20; call++ {
						check(numbers.Add(1))
					}
				}()
			}
			group.Wait()
		}
		fmt.Println(wrong.Load())
	}
}
