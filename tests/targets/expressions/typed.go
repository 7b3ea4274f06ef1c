// SPDX-License-Identifier: MIT

// Prints what truth.h describes. Each function is called once.
package main

import (
	"fmt"
	"strings"
)

type order struct {
	small uint8
	id    int64
	name  string
}

//go:noinline
func numbered(a, b, c, d, e, f, g, h, i, j, k int) int {
	for n, value := range []int{a, b, c, d, e, f, g, h, i, j, k} {
		fmt.Printf("main.numbered\targ%d\t%d\n", n, value)
	}
	fmt.Printf("main.numbered\tret\t%d\n", a-k)
	return a - k
}

//go:noinline
func named(scale float64, o *order, count int32, label string, data []byte) *order {
	fmt.Printf("main.named\to.small\t%d\n", o.small)
	fmt.Printf("main.named\to.id\t%d\n", o.id)
	fmt.Printf("main.named\tstr(o.name)\t%q\n", o.name)
	fmt.Printf("main.named\tcount\t%d\n", count)
	fmt.Printf("main.named\tstr(label)\t%q\n", label)
	fmt.Printf("main.named\tstr(arg2, arg3)\t%q\n", label)
	fmt.Printf("main.named\tstr(data)\t%q\n", data)
	fmt.Printf("main.named\tdata.len\t%d\n", len(data))
	result := &order{id: int64(scale)}
	fmt.Printf("main.named\tret.id\t%d\n", result.id)
	return result
}

//go:noinline
func crowded(a, b, c, d, e, f, g, h int, late string, i int, j int16, k uint32) {
	fmt.Printf("main.crowded\th\t%d\n", h)
	fmt.Printf("main.crowded\tstr(late)\t%q\n", late)
	fmt.Printf("main.crowded\ti\t%d\n", i)
	fmt.Printf("main.crowded\tj\t%d\n", j)
	fmt.Printf("main.crowded\tk\t%d\n", k)
}

// Only the length of the string is used, and DWARF then gives its place for the whole string.
//
//go:noinline
func measured(a, b, c, d, e, f, g, h int, odd [3]byte, late string, i, j int) int {
	return a + b + c + d + e + f + g + h + int(odd[1]) + len(late) + i + j
}

// The array goes on the stack, between two that go in registers. The frame outgrows the stack.
//
//go:noinline
func deep(before int8, pair [2]int, o order, after uint16) byte {
	var frame [100000]byte
	fmt.Printf("main.deep\tbefore\t%d\n", before)
	fmt.Printf("main.deep\tpair[1]\t%d\n", pair[1])
	fmt.Printf("main.deep\tu8(arg1)\t%d\n", o.small)
	fmt.Printf("main.deep\tafter\t%d\n", after)
	fmt.Printf("main.deep\tafter + u8(ret)\t%d\n", after+1)
	frame[after] = 1
	return frame[int(after)+pair[0]]
}

func main() {
	deep(-3, [2]int{0, 8}, order{7, 1, "a"}, 60000)
	text := strings.Repeat("widget", 2)
	crowded(1, 2, 3, 4, 5, 6, 7, 8, text[2:5], 9, -10, 11)
	measured(1, 2, 3, 4, 5, 6, 7, 8, [3]byte{}, text[1:5], 9, 10)
	fmt.Printf("main.measured\tstr(late)\t%q\n", text[1:5])
	fmt.Printf("main.measured\tlate.len\t%d\n", len(text[1:5]))
	numbered(1, -2, 3, 4, 5, 6, 7, 8, 9, -10, 1<<40)
	named(42, &order{200, -5, text[:6]}, -7, text[1:4], []byte(text)[2:7])
}
