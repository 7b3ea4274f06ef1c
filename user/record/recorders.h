/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Each calls that hook of every wanted recorder, and ends at the first failure. */
int recorders_open(struct session *session, struct error *err);
int recorders_start(struct session *session, struct error *err);
int recorders_watch(const struct session *session, int epoll, uint32_t source);
int recorders_run(struct session *session, int64_t now_ns, struct error *err);
void recorders_stop(struct session *session);
int recorders_save(struct session *session, struct error *err);
void recorders_close(struct session *session);
