// SPDX-License-Identifier: MIT
/* A harmless function that rebound_thrower.cc replaces. */
long leaf(long value)
{
	return value;
}
