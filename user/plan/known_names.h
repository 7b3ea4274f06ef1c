/* SPDX-License-Identifier: MIT */
#pragma once

/* What a well-known function does, where that matters to a uretprobe. */
enum role {
	ROLE_NONE,
	/* In the C library: returns normally, calls nothing back, and is no cancellation point. */
	ROLE_HARMLESS,
	ROLE_ABORTS,	      /* ends the process at once, which is harmless too */
	ROLE_MAY_END_PROCESS, /* as a crash report does when it is done */
	ROLE_ALLOCATES,	      /* is no cancellation point, but is often replaced */
	ROLE_UNWINDS,
	ROLE_WALKS_STACK,
	ROLE_READS_CALLER,
	ROLE_RETURNS_TWICE,
	ROLE_SWITCHES_STACK,
};

enum role role_of_name(const char *name);
