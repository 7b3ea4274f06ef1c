/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Once the rows and open calls are in: saves the recorders, closes the books and writes. */
int saving_write_capture(struct session *session, struct error *err);
