// SPDX-License-Identifier: MIT
/*
 * Usage: empty_pair PID FILE_OFFSET [alone]
 *
 * Attaches empty_pair.bpf.c to the program of PID through uprobe_multi links and prints "armed".
 * At the end of its input, prints the counts of entries and returns. `alone` leaves out the
 * uretprobe.
 */
#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "empty_pair.skel.h"

/* From Linux 6.6, which is newer than the headers that we build with. */
#define ATTACH_UPROBE_MULTI 48
#define UPROBE_MULTI_RETURN 1

struct link_request {
	uint32_t program_fd, target_fd, attach_type, link_flags;
	uint64_t path, offsets, ref_counter_offsets, cookies;
	uint32_t count, flags, pid, padding;
};

static void attach(const struct bpf_program *program, int pid, uint64_t offset, uint32_t flags)
{
	char path[32];
	struct link_request request = {
		.program_fd = bpf_program__fd(program),
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)&offset,
		.count = 1,
		.flags = flags,
		.pid = pid,
	};

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request)) < 0)
		err(1, "cannot create a uprobe_multi link, which needs Linux 6.6");
}

int main(int argc, char **argv)
{
	struct empty_pair_bpf *pair = empty_pair_bpf__open();
	uint64_t offset;
	int pid;

	if (argc != 3 && argc != 4)
		errx(2, "usage: empty_pair PID FILE_OFFSET [alone]");
	if (!pair)
		err(1, "cannot open the BPF programs");
	pid = (int)strtol(argv[1], NULL, 10);
	offset = strtoull(argv[2], NULL, 0);

	bpf_program__set_expected_attach_type(pair->progs.on_entry, ATTACH_UPROBE_MULTI);
	bpf_program__set_expected_attach_type(pair->progs.on_return, ATTACH_UPROBE_MULTI);
	if (empty_pair_bpf__load(pair))
		err(1, "cannot load the BPF programs");
	attach(pair->progs.on_entry, pid, offset, 0);
	if (argc == 3)
		attach(pair->progs.on_return, pid, offset, UPROBE_MULTI_RETURN);

	puts("armed");
	fflush(stdout);
	while (getchar() != EOF)
		;
	printf("%lu %lu\n", pair->bss->entries, pair->bss->returns);
	empty_pair_bpf__destroy(pair);
	return 0;
}
