// SPDX-License-Identifier: MIT
#include "record/recorders.h"

#include <sys/epoll.h>

#include "record/branches/branches.h"
#include "record/budget/budget.h"
#include "record/budget/cost_warning.h"
#include "record/mappings/address_spaces.h"
#include "record/probes/overwrites.h"
#include "record/snapshots/snapshots.h"
#include "record/stacks/sampler.h"
#include "record/states/states.h"

static const struct recorder *const recorders[] = {
	&budget_recorder, /* first, so that a hot function is not left armed as others stop */
	&overwrites_recorder,
	&cost_warning_recorder,
	&branches_recorder,
	&snapshots_recorder,
	&states_recorder,
	&sampler_recorder,
	&address_spaces_recorder, /* last, as others use it until they close */
	NULL,
};

static bool is_wanted(const struct recorder *recorder, const struct session *session)
{
	return !recorder->is_wanted || recorder->is_wanted(session->options);
}

/* Visits the wanted recorders that have this hook. */
#define for_each_hook(at, session, hook)                              \
	for (const struct recorder *const *at = recorders; *at; at++) \
		if ((*at)->hook && is_wanted(*at, session))

int recorders_open(struct session *session, struct error *err)
{
	int status = 0;

	for_each_hook(at, session, open)
		status = status ?: (*at)->open(session, err);
	return status;
}

int recorders_start(struct session *session, struct error *err)
{
	int status = 0;

	for_each_hook(at, session, start)
		status = status ?: (*at)->start(session, err);
	return status;
}

int recorders_watch(const struct session *session, int epoll, uint32_t source)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = source };

	for_each_hook(at, session, descriptor) {
		int fd = (*at)->descriptor(session);

		if (fd >= 0 && epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event))
			return -errno;
	}
	return 0;
}

int recorders_run(struct session *session, int64_t now_ns, struct error *err)
{
	int status = 0;

	for_each_hook(at, session, run)
		status = status ?: (*at)->run(session, now_ns, err);
	return status;
}

void recorders_stop(struct session *session)
{
	for_each_hook(at, session, stop)
		(*at)->stop(session);
}

int recorders_save(struct session *session, struct error *err)
{
	int status = 0;

	for_each_hook(at, session, save)
		status = status ?: (*at)->save(session, err);
	return status;
}

void recorders_close(struct session *session)
{
	for_each_hook(at, session, close)
		(*at)->close(session);
}
