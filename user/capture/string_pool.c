// SPDX-License-Identifier: MIT
#include "capture/string_pool.h"

#include <string.h>

#define FIRST_BUCKETS 4

static uint64_t mix(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15ULL;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t string_hash(const char *bytes, size_t length)
{
	/* The target picks the strings; a seed that moves with each run keeps it from picking
	 * collisions. */
	uint64_t hash = mix((uintptr_t)string_hash, length);
	uint64_t word;

	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; length; length--)
		word = word << 8 | (unsigned char)*bytes++;
	return mix(hash, word);
}

static struct pooled_string **bucket_for(const struct string_pool *pool, uint64_t hash)
{
	return &pool->buckets[hash & (pool->bucket_count - 1)];
}

struct pooled_string *string_pool_reuse(struct string_pool *pool, const struct sample_value *value,
					uint64_t hash)
{
	if (!pool->count)
		return NULL;
	for (struct pooled_string *at = *bucket_for(pool, hash); at; at = at->next) {
		if (at->hash == hash && at->length == value->text_bytes &&
		    at->is_cut == value->is_cut &&
		    (!at->length || !memcmp(at->bytes, value->text, at->length))) {
			at->users++;
			return at;
		}
	}
	return NULL;
}

static void link_string(struct string_pool *pool, struct pooled_string *string)
{
	struct pooled_string **bucket = bucket_for(pool, string->hash);

	string->next = *bucket;
	*bucket = string;
}

static int add_buckets(struct string_pool *pool)
{
	struct string_pool grown = *pool;

	grown.bucket_count = pool->bucket_count ? 2 * pool->bucket_count : FIRST_BUCKETS;
	grown.buckets = calloc(grown.bucket_count, sizeof(struct pooled_string *));
	if (!grown.buckets)
		return -ENOMEM;
	for (size_t i = 0; i < pool->bucket_count; i++) {
		for (struct pooled_string *at = pool->buckets[i], *next; at; at = next) {
			next = at->next;
			link_string(&grown, at);
		}
	}
	free(pool->buckets);
	*pool = grown;
	return 0;
}

struct pooled_string *string_pool_add(struct string_pool *pool, const struct sample_value *value,
				      uint64_t hash)
{
	struct pooled_string *string;

	if (pool->count == pool->bucket_count && add_buckets(pool))
		return NULL;
	string = malloc(sizeof(*string) + value->text_bytes);
	if (!string)
		return NULL;
	*string = (struct pooled_string){
		.hash = hash,
		.users = 1,
		.length = value->text_bytes,
		.is_cut = value->is_cut,
	};
	if (string->length)
		memcpy(string->bytes, value->text, string->length);
	link_string(pool, string);
	pool->count++;
	pool->bytes += string_cost(string->length);
	return string;
}

void string_pool_release(struct string_pool *pool, struct pooled_string *string)
{
	struct pooled_string **link = bucket_for(pool, string->hash);

	if (--string->users)
		return;
	while (*link != string)
		link = &(*link)->next;
	*link = string->next;
	pool->count--;
	pool->bytes -= string_cost(string->length);
	free(string);
}

void string_pool_free(struct string_pool *pool)
{
	for (size_t i = 0; i < pool->bucket_count; i++) {
		for (struct pooled_string *at = pool->buckets[i], *next; at; at = next) {
			next = at->next;
			free(at);
		}
	}
	free(pool->buckets);
	*pool = (struct string_pool){ 0 };
}
