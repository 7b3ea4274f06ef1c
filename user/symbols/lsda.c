// SPDX-License-Identifier: MIT
#include <dwarf.h>

#include "symbols/eh_frame.h"
#include "symbols/tables.h"

#define MAX_HEADER_BYTES 40
#define MAX_ACTION_BYTES 20
#define MAX_ACTIONS 256

/* Each action is a type filter, 0 for a cleanup, and the distance to the next action. */
static int chain_catches(const struct object *object, uint64_t address)
{
	for (int seen = 0; seen < MAX_ACTIONS; seen++) {
		struct cursor action = cursor_at_address(object, address, MAX_ACTION_BYTES);
		int64_t filter = cursor_sleb(&action);
		uint64_t link = action.address;
		int64_t distance = cursor_sleb(&action);

		if (action.failed)
			break;
		if (filter || !distance)
			return filter != 0;
		address = link + distance;
	}
	return -EBADMSG;
}

int lsda_call_sites(const struct object *object, const struct fde *fde, call_site_list *sites)
{
	if (!fde->lsda)
		return 0;

	struct cursor header = cursor_at_address(object, fde->lsda, MAX_HEADER_BYTES);
	uint8_t encoding = cursor_unsigned(&header, 1);
	uint64_t pads = encoding == DW_EH_PE_omit ? fde->start : cursor_pointer(&header, encoding);

	if (cursor_unsigned(&header, 1) != DW_EH_PE_omit)
		cursor_uleb(&header); /* the distance to the table of types */
	encoding = cursor_unsigned(&header, 1);

	uint64_t size = cursor_uleb(&header);
	uint64_t actions = header.address + size;

	if (header.failed || size > MAX_UNWIND_ENTRY_BYTES)
		return -EBADMSG;

	struct cursor table = cursor_at_address(object, header.address, size);

	if (table.left != size)
		return -EBADMSG;
	while (table.left) {
		uint64_t start = fde->start + cursor_pointer(&table, encoding);
		uint64_t end = start + cursor_pointer(&table, encoding);
		uint64_t pad = cursor_pointer(&table, encoding);
		uint64_t action = cursor_uleb(&table);
		int catches = pad && action ? chain_catches(object, actions + action - 1) : 0;

		if (table.failed || catches < 0)
			return -EBADMSG;
		if (vec_push(sites,
			     (struct call_site){ start, end, pad ? pads + pad : 0, catches }))
			return -ENOMEM;
	}
	return 0;
}
