// SPDX-License-Identifier: MIT
/*
 * A small JIT: jit map|dump|none [contained]. It puts a spinning loop in numbered slots, names it
 * code_N, and prints the CPU time that each run takes.
 */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

#include "serve.h"

#define SLOT_BYTES 64
#define PAGE_BYTES 4096
#define LOOP_TURNS 1000000

/* push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret */
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

struct record {
	uint32_t id, size;
	uint64_t time_ns;
	uint32_t pid, tid;
	uint64_t mapped_at, fields[4];
};

static uint8_t *slots;
static long names[PAGE_BYTES / SLOT_BYTES];
static FILE *map, *dump;

static uint64_t fill(long slot, long name)
{
	names[slot] = name;
	memcpy(slots + slot * SLOT_BYTES, loop, sizeof(loop));
	if (map)
		fprintf(map, "%lx %zx code_%ld\n", (long)slots + slot * SLOT_BYTES, sizeof(loop),
			name);
	return (uintptr_t)slots + slot * SLOT_BYTES;
}

static struct record record_of(uint32_t id, size_t size, uint64_t address)
{
	return (struct record){ id,	 size, read_clock(CLOCK_MONOTONIC), getpid(), gettid(),
				address, { 0 } };
}

static void load(long name, long slot)
{
	char text[32];
	size_t text_bytes = snprintf(text, sizeof(text), "code_%ld", name) + 1;
	size_t fixed_bytes = sizeof(struct record) - 8;
	struct record record =
		record_of(0, fixed_bytes + text_bytes + sizeof(loop), fill(slot, name));

	record.fields[0] = record.mapped_at;
	record.fields[1] = sizeof(loop);
	if (!dump)
		return;
	fwrite(&record, fixed_bytes, 1, dump);
	fwrite(text, text_bytes, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
}

static void move(long from, long to)
{
	struct record record = record_of(1, sizeof(record), fill(to, names[from]));

	record.fields[0] = (uintptr_t)slots + from * SLOT_BYTES;
	record.fields[1] = record.mapped_at;
	record.fields[2] = sizeof(loop);
	if (dump)
		fwrite(&record, sizeof(record), 1, dump);
}

PROBED void run_slot(long slot, long milliseconds)
{
	void (*code)(long) = (void (*)(long))(slots + slot * SLOT_BYTES);
	long start_ns = read_clock(CLOCK_THREAD_CPUTIME_ID), spent_ns = 0;

	while (spent_ns < milliseconds * 1000000) {
		code(LOOP_TURNS);
		spent_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	}
	printf("code_%ld %ld\n", names[slot], spent_ns);
}

static void flush(long a, long b)
{
	fflush(NULL);
}

static void damage(long a, long b)
{
	static const char zeroes[64];

	fwrite(zeroes, sizeof(zeroes), 1, map ?: dump);
	fputc('\n', map ?: dump);
	fflush(NULL);
}

static void open_dump(void)
{
	const uint32_t header[10] = { 0x4A695444, 1, sizeof(header), 62, 0, getpid() };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	REQUIRE(dump && fwrite(header, sizeof(header), 1, dump) == 1);
	REQUIRE(mmap(NULL, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) !=
		MAP_FAILED);
}

static void open_map(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	REQUIRE(map && !setvbuf(map, NULL, _IOLBF, 0));
}

int main(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "load", load },   { "move", move },	  { "run", run_slot },
		{ "flush", flush }, { "damage", damage },
	};

	REQUIRE(argc > 1);
	/* Being process 1 shows that the caller has made new namespaces. */
	if (argc > 2)
		REQUIRE(getpid() == 1 && !mount("none", "/tmp", "tmpfs", 0, NULL) &&
			!chdir("/tmp"));
	slots = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(slots != MAP_FAILED);
	if (!strcmp(argv[1], "map"))
		open_map();
	if (!strcmp(argv[1], "dump"))
		open_dump();
	return SERVE(commands);
}
