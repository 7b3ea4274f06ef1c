// SPDX-License-Identifier: MIT OR GPL-2.0-only

/* The programs share their maps, so they are one object; each header holds one job. */

#include "clocks.h"
#include "lifecycle.h"
#include "sites.h"
#include "snapshot.h"
#include "tracepoints.h"
#include "uretprobes.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
