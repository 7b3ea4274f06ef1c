// SPDX-License-Identifier: MIT
#include "serve.h"

__asm__(".symver first_version, versioned@OLD");
__asm__(".symver second_version, versioned@@NEW");

long first_version(void)
{
	return opaque(3);
}

long second_version(void)
{
	return opaque(4);
}

long interposed(void)
{
	return opaque(-1);
}
