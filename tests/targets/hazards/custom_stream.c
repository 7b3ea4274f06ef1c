// SPDX-License-Identifier: MIT
/* Plain C whose thread leaves inside a stream's callback, while the C library holds its lock. */
#include <pthread.h>

#include "serve.h"

static FILE *stream;
static long cancels;

PROBED ssize_t stream_write(void *cookie, const char *bytes, size_t count)
{
	if (cancels) {
		pthread_cancel(pthread_self());
		pthread_testcancel();
	} else if (count) {
		pthread_exit(NULL);
	}
	return opaque((long)count);
}

static void *write_once(void *unused)
{
	fputs("x", stream);
	return NULL;
}

static void leave(long by_cancelling, long unused)
{
	pthread_t thread;

	cancels = by_cancelling;
	stream = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = stream_write });
	REQUIRE(stream && !setvbuf(stream, NULL, _IONBF, 0));
	REQUIRE(!pthread_create(&thread, NULL, write_once, NULL));
	pthread_join(thread, NULL);
	REQUIRE(!ftrylockfile(stream));
	funlockfile(stream);
}

int main(void)
{
	static const struct command commands[] = { { "leave", leave } };

	return SERVE(commands);
}
