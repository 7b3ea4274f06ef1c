// SPDX-License-Identifier: MIT
package main

type Counter struct {
	name  string
	total int
	label string
}

//go:noinline
func (c *Counter) Add(n int) int {
	c.total += n
	return c.total
}

var seen = map[Counter]bool{}

func main() {
	c := Counter{}
	seen[c] = true
	println(c.Add(len(seen)))
}
