// SPDX-License-Identifier: MIT
#include "kernel/privileges.h"

#include <sys/syscall.h>
#include <unistd.h>

bool privileges_have(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

bool privileges_allow_bpf(void)
{
	return privileges_have(CAP_SYS_ADMIN) ||
	       (privileges_have(CAP_BPF) && privileges_have(CAP_PERFMON));
}
