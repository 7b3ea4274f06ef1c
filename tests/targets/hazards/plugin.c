// SPDX-License-Identifier: MIT
#include "serve.h"

PROBED long plugin_work(long value)
{
	return opaque(value);
}
