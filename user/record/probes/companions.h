/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/probes/attachment.h"

/* Places the further probes, such as those on branches, that go with a batch of functions. */
int companions_attach(struct session *session, struct traced_process *process,
		      const size_t *functions, size_t count, struct anchor anchor,
		      struct error *err);
