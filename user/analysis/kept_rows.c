// SPDX-License-Identifier: MIT
#include "analysis/kept_rows.h"

#include <sys/param.h>

int kept_rows_open(struct kept_rows *rows, const struct capture *capture,
		   const struct captured_function *function, struct error *err)
{
	*rows = (struct kept_rows){ .least_slowest_ns = INT64_MAX };
	return row_stream_open(&rows->ring, capture, function, err);
}

void kept_rows_close(struct kept_rows *rows)
{
	row_stream_close(&rows->ring);
}

int kept_rows_next(struct kept_rows *rows, struct stored_row *row, struct error *err)
{
	if (rows->slowest_read == rows->ring.function->slowest_rows)
		return row_stream_next(&rows->ring, row, err);
	*row = slowest_row(rows->ring.capture, rows->ring.function, rows->slowest_read++);
	rows->least_slowest_ns = MIN(rows->least_slowest_ns, row_wall_ns(&row->base));
	return 1;
}
