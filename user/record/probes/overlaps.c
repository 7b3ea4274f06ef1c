// SPDX-License-Identifier: MIT
#include "record/probes/overlaps.h"

#include "base/hash.h"
#include "base/presence.h"
#include "base/procfs.h"
#include "base/text.h"
#include "record/probes/file_system.h"

/* A claim is one byte of the probed file, whose offset is its kind, the address and the target. */
#define TARGET_BITS 22
#define ADDRESS_BITS 38
#define KIND_SHIFT (TARGET_BITS + ADDRESS_BITS)
#define ANY_TARGET 0
/* The kernel walks a file's locks as a list, so past this many a claim covers its whole file. */
#define MAX_EXACT_CLAIMS 512
#define STAT_START_TIME 22

enum claim_kind {
	CLAIM_SITES = 1,
	CLAIM_URETPROBE,
};

static bool is_visible(int fd)
{
	const char *ignoring = getenv("UPROF_IGNORE_OVERLAPS");

	/* A lock on a remote file waits for the server, and means nothing to other machines. */
	return !text_same(ignoring, "1") && !file_system_is_remote(fd);
}

uint32_t overlaps_name_target(const struct record_options *options)
{
	uint64_t start;

	if (!options->pid || options->follow)
		return ANY_TARGET;
	/* Processes in two pid namespaces may have one number. */
	start = procfs_stat_field(options->pid, STAT_START_TIME);
	return (start << TARGET_BITS | (uint64_t)options->pid) * HASH_MULTIPLIER >>
	       (64 - TARGET_BITS);
}

static uint64_t first_byte(enum claim_kind kind, uint64_t address)
{
	return (uint64_t)kind << KIND_SHIFT | (address % (1ULL << ADDRESS_BITS)) << TARGET_BITS;
}

static bool is_claimed_in(int fd, uint64_t first, uint64_t end)
{
	return first < end && presence_is_seen(fd, (struct presence){ first, end - first });
}

/* Two that trace the same process and no other put no further process at risk. */
static bool is_claimed(const struct session *session, int fd, enum claim_kind kind,
		       uint64_t address)
{
	uint64_t first = first_byte(kind, address), end = first + (1ULL << TARGET_BITS);
	uint64_t own = first + session->overlaps.target;

	if (!is_claimed_in(fd, first, end))
		return false;
	return session->overlaps.target == ANY_TARGET || is_claimed_in(fd, first, own) ||
	       is_claimed_in(fd, own + 1, end);
}

bool overlaps_has_sites(const void *session, int fd, uint64_t address)
{
	return is_visible(fd) && is_claimed(session, fd, CLAIM_SITES, address);
}

const char *overlaps_claim(struct session *session, size_t function)
{
	const struct planned_function *planned = plan_function(session->plan, function);
	int fd = plan_file(session->plan, planned->file)->fd;
	bool has_sites = planned->method == METHOD_SITES;
	bool may_harm = planned->on_evidence || session->options->returns == RETURNS_URETPROBE;
	enum claim_kind own = has_sites ? CLAIM_SITES : CLAIM_URETPROBE;
	const struct presence exact = {
		first_byte(own, planned->address) + session->overlaps.target, 1
	};
	const struct presence whole = { first_byte(own, 0), 1ULL << KIND_SHIFT };

	if (!planned->sites.count || !(has_sites || may_harm) || !is_visible(fd))
		return NULL;
	/* Show before looking, so that of two that start together one sees the other. */
	presence_show(fd, session->overlaps.claims++ < MAX_EXACT_CLAIMS ? exact : whole);
	if (!is_claimed(session, fd, has_sites ? CLAIM_URETPROBE : CLAIM_SITES, planned->address))
		return NULL;
	presence_withdraw(fd, exact);
	return has_sites
		       ? "not traced: another uprof has a uretprobe on it, which would reach this target too and could crash it; let that one end, or restart it with --returns proven"
		       : "not traced: another uprof has exit sites on it, and a uretprobe would reach that one's target too and could crash it; use --returns proven, or let that one end";
}

void overlaps_release(struct session *session)
{
	for (size_t file = 0; session->overlaps.claims && file < plan_file_count(session->plan);
	     file++) {
		int fd = plan_file(session->plan, file)->fd;

		if (is_visible(fd))
			presence_withdraw(fd, PRESENCE_ANYWHERE);
	}
	session->overlaps.claims = 0;
}
