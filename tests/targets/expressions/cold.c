// SPDX-License-Identifier: MIT
/* gcc moves the call of abort() to checked.cold, which lies before the function. */
#include <stdlib.h>

__attribute__((noinline)) int checked(int count)
{
	if (count > 9)
		abort();
	return count - 1;
}

int main(int argc, char **argv)
{
	return checked(argc) + !argv;
}
