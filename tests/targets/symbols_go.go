// SPDX-License-Identifier: MIT
package main

import "os"

// The name ends like that of a C function's cold part.
//
//go:noinline
func cold(value int) int {
	return value - 1
}

func main() {
	os.Exit(cold(len(os.Args)))
}
