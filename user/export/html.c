// SPDX-License-Identifier: MIT
#include "export/html.h"

#include <nettle/base64.h>
#include <nettle/sha2.h>
#include <string.h>

#include "base/text.h"
#include "base/writing.h"
#include "export/html_parts.h"
#include "output/json_document.h"

/* Defines `name` as the files' contents, joined and terminated. The Makefile tracks them. */
#define EMBED(name, files)                                                          \
	__asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))
#define ASSET(file) ".incbin \"user/export/html/" file "\"\n"

EMBED(html_template, ASSET("page.html"));
EMBED(html_style, ASSET("page.css"));
EMBED(html_script, ASSET("common.js") ASSET("tables.js") ASSET("charts.js") ASSET("flame.js")
			   ASSET("stacks.js") ASSET("states.js") ASSET("main.js"));

/* The page's security policy lets only the style and script with these hashes run. */
static void print_hash(FILE *to, const char *text)
{
	char encoded[BASE64_ENCODE_RAW_LENGTH(SHA256_DIGEST_SIZE)];
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, strlen(text), (const uint8_t *)text);
	sha256_digest(&hash, sizeof(digest), digest);
	base64_encode_raw(encoded, sizeof(digest), digest);
	fprintf(to, "sha256-%.*s", (int)sizeof(encoded), encoded);
}

static int fill_slot(FILE *to, const char *slot, json_t *data)
{
	if (text_starts_with(slot, "{{style-hash}}"))
		print_hash(to, html_style);
	else if (text_starts_with(slot, "{{script-hash}}"))
		print_hash(to, html_script);
	else if (text_starts_with(slot, "{{style}}"))
		fputs(html_style, to);
	else if (text_starts_with(slot, "{{script}}"))
		fputs(html_script, to);
	else
		return json_print_in_script(to, json_incref(data));
	return 0;
}

int html_export(FILE *to, const struct capture *capture, const struct stack_profile *stacks,
		struct error *err)
{
	const char *rest = html_template;
	json_auto_t *data = NULL, *flame = NULL, *states = NULL;
	int status = html_functions_build(capture, &data, err) ?: html_flame_build(capture, &flame, err) ?: html_states_build(capture, &states, err);

	if (status)
		return status;
	if (json_object_set(data, "flame", flame) || json_object_set(data, "states", states) ||
	    (stacks && json_object_set_new(data, "stacks", html_stacks_json(stacks))))
		return fail_no_memory(err);
	for (const char *slot; (slot = strstr(rest, "{{")); rest = strchr(slot, '}') + 2) {
		fwrite(rest, 1, slot - rest, to);
		if (fill_slot(to, slot, data))
			return fail_no_memory(err);
	}
	fputs(rest, to);
	return stream_status(to);
}
