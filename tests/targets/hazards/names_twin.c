// SPDX-License-Identifier: MIT
#include "serve.h"

static PROBED long twin(void)
{
	return opaque(2);
}

long call_other_twin(void)
{
	return opaque(twin());
}
