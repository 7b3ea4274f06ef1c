// SPDX-License-Identifier: MIT
/* Plain C, with no sign in its file that an exception may pass through it. */
long c_between(long (*callback)(long), long i)
{
	volatile long result = callback(i);

	return result;
}
