// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The least that any uprobe tool can cost: each program only proves that it ran. */
#define SEC(name) __attribute__((section(name), used))

char LICENSE[] SEC("license") = "Dual MIT/GPL";

unsigned long entries, returns;

SEC("uprobe") int on_entry(void *registers)
{
	entries++;
	return 0;
}

SEC("uretprobe") int on_return(void *registers)
{
	returns++;
	return 0;
}
