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

func main() {
	text := strings.Repeat("widget", 2)
	numbered(1, -2, 3, 4, 5, 6, 7, 8, 9, -10, 1<<40)
	named(42, &order{200, -5, text[:6]}, -7, text[1:4], []byte(text)[2:7])
}
