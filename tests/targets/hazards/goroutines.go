// SPDX-License-Identifier: MIT

// Runs each command on 8 goroutines, whose stacks grow, move and change threads.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"sync"
)

const goroutines = 8

func require(holds bool) {
	if !holds {
		os.Exit(99)
	}
}

//go:noinline
func descend(levels int) int {
	var frame [128]int
	frame[levels] = 1
	if levels == 1 {
		runtime.GC()
		return 1
	}
	return descend(levels-1) + frame[levels%128]
}

//go:noinline
func yields(i int) int {
	runtime.Gosched()
	return i
}

//go:noinline
func leaf(i int) int {
	return i + 1
}

//go:noinline
func panics(i int) int {
	if i%2 == 1 {
		panic("odd")
	}
	return i
}

//go:noinline
func recovers(i int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	return panics(i)
}

var commands = map[string]func(count int){
	"descend": func(levels int) { require(descend(levels) == levels) },
	"yields":  repeat(func(i int) bool { return yields(i) == i }),
	"leaf":    repeat(func(i int) bool { return leaf(i) == i+1 }),
	"recovers": repeat(func(i int) bool {
		return recovers(i) == []int{i, -1}[i%2]
	}),
}

func repeat(check func(int) bool) func(int) {
	return func(count int) {
		for i := 0; i < count; i++ {
			require(check(i))
		}
	}
}

func main() {
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var name string
		var count int
		var running sync.WaitGroup

		_, err := fmt.Sscan(lines.Text(), &name, &count)
		require(err == nil)
		running.Add(goroutines)
		for i := 0; i < goroutines; i++ {
			go func() {
				commands[name](count)
				running.Done()
			}()
		}
		running.Wait()
		fmt.Println("done")
	}
}
