// SPDX-License-Identifier: MIT
#include "symbols/mini_debug_info.h"

#include <lzma.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/writing.h"
#include "symbols/tables.h"

/* Enough for the dictionary of xz -9. */
#define MAX_DECODER_BYTES (80 * MIB)

static int unpack(struct cursor packed, int fd)
{
	auto_cleanup(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);
	uint8_t block[65536];

	stream.next_in = packed.bytes;
	stream.avail_in = packed.left;
	while (result == LZMA_OK) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		result = lzma_code(&stream, LZMA_FINISH);
		if (stream.total_out > MAX_MINI_DEBUG_INFO_BYTES || result == LZMA_MEMLIMIT_ERROR)
			return -EFBIG;

		size_t size = sizeof(block) - stream.avail_out;

		if (write_all(fd, block, size))
			return -ENOMEM;
	}
	return result == LZMA_STREAM_END ? 0 : -EBADMSG;
}

int mini_debug_info_open(const struct object *object, struct object **unpacked, struct error *err)
{
	const Elf64_Shdr *section = section_named(object, ".gnu_debugdata");

	if (!section)
		return 0;

	auto_free char *name = text_format("the MiniDebugInfo of %s", object->path);
	auto_close int fd = memfd_create("mini-debug-info", MFD_CLOEXEC);
	int status = name && fd >= 0 ? unpack(cursor_at_section(object, section), fd) : -ENOMEM;

	if (status == -ENOMEM)
		return fail_no_memory(err);
	if (status == -EFBIG)
		return fail(err, -EBADMSG,
			    "ignoring %s: it unpacks to more than the limit of %llu MiB; "
			    "install a debug file",
			    name, MAX_MINI_DEBUG_INFO_BYTES / MIB);
	if (status)
		return fail(err, status, "ignoring %s: it is damaged; install a debug file", name);
	return object_open_debug(take_descriptor(&fd), name, unpacked, err);
}
