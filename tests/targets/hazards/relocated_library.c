// SPDX-License-Identifier: MIT
/* Built without -fPIC, so that the loader writes the address of `counter` into the code. */
long counter = 41;

long get(void)
{
	return counter + 1;
}
