// SPDX-License-Identifier: MIT
#include "kernel/closer.h"

#include <pthread.h>
#include <unistd.h>

#define USUAL_WORKERS 16
#define WORKER_STACK_BYTES (256 * 1024)

struct closer {
	pthread_mutex_t lock;
	pthread_cond_t idle;
	descriptor_list waiting;
	int workers;
	int most_workers;
};

static void *close_waiting(void *argument)
{
	struct closer *closer = argument;

	pthread_mutex_lock(&closer->lock);
	while (closer->waiting.count) {
		int link = closer->waiting.items[--closer->waiting.count];

		pthread_mutex_unlock(&closer->lock);
		close(link);
		pthread_mutex_lock(&closer->lock);
	}
	if (!--closer->workers)
		pthread_cond_broadcast(&closer->idle);
	pthread_mutex_unlock(&closer->lock);
	return NULL;
}

struct closer *closer_create(void)
{
	struct closer *closer = calloc(1, sizeof(*closer));

	if (closer) {
		pthread_mutex_init(&closer->lock, NULL);
		pthread_cond_init(&closer->idle, NULL);
		closer->most_workers = USUAL_WORKERS;
	}
	return closer;
}

void closer_widen(struct closer *closer, int most_workers)
{
	closer->most_workers = most_workers;
}

static void start_worker(struct closer *closer)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
	closer->workers += !pthread_create(&thread, &attributes, close_waiting, closer);
	pthread_attr_destroy(&attributes);
}

void closer_submit(struct closer *closer, descriptor_list *links)
{
	pthread_mutex_lock(&closer->lock);
	vec_for_each(link, links) {
		if (closer->workers < closer->most_workers)
			start_worker(closer);
		/* At a limit on threads, those that run will do: the caller may be in a hurry. */
		if (!closer->workers || vec_push(&closer->waiting, *link))
			close(*link);
	}
	pthread_mutex_unlock(&closer->lock);
	vec_free(links);
}

bool closer_is_idle(struct closer *closer)
{
	bool idle;

	pthread_mutex_lock(&closer->lock);
	idle = !closer->workers;
	pthread_mutex_unlock(&closer->lock);
	return idle;
}

void closer_wait(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	while (closer->workers)
		pthread_cond_wait(&closer->idle, &closer->lock);
	pthread_mutex_unlock(&closer->lock);
}

void closer_free(struct closer *closer)
{
	if (!closer)
		return;
	closer_wait(closer);
	vec_free(&closer->waiting);
	free(closer);
}
