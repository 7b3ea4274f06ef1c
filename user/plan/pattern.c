// SPDX-License-Identifier: MIT
#include "plan/pattern.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/name_suffixes.h"
#include "base/text.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* What demangling can print although the mangled name does not spell it. */
static const char unspelled_words[] =
	"std allocator basic_string basic_istream basic_ostream basic_iostream char_traits operator "
	"new delete anonymous namespace lambda unnamed type non virtual covariant return thunk to "
	"TLS init wrapper function for transaction clone const volatile restrict unsigned void "
	"bool wchar_t char8_t char16_t char32_t short __int128 long float double decltype nullptr "
	"auto true false abi closure shim vtable dyn mut as fn unsafe extern str never usize isize "
	"u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 default arg co_await noexcept __vector";

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool is_spelled_when_mangled(const char *word, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (word[i] & 0x80)
			return false;
	return !isdigit((unsigned char)word[0]) &&
	       !memmem(unspelled_words, sizeof(unspelled_words), word, length);
}

/* The longest telling word before any parameters or character class. Empty if there is none. */
static char *choose_needle(const char *name)
{
	const char *end = name + strcspn(name, "([\\");
	const char *best = name;
	size_t best_length = 0;

	for (const char *word = name; word < end; word++) {
		size_t length = 0;

		while (word + length < end &&
		       (is_word_character(word[length]) || word[length] & 0x80))
			length++;
		if (length > best_length && is_spelled_when_mangled(word, length)) {
			best = word;
			best_length = length;
		}
		word += length;
	}
	return strndup(best, best_length);
}

static bool parse_address(const char *text, uint64_t *address)
{
	size_t digits;

	if (strncasecmp(text, "0x", 2) != 0)
		return false;
	digits = strspn(text + 2, HEX_DIGITS);
	if (!digits || digits > 16 || text[2 + digits])
		return false;
	*address = strtoull(text + 2, NULL, 16);
	return true;
}

/* Undoes what text_printable() did to a name that was shown. */
static void decode_escapes(char *text)
{
	char *out = text;

	while (*text) {
		if (text_starts_with(text, "\\x") && strspn(text + 2, HEX_DIGITS) >= 2) {
			char digits[] = { text[2], text[3], '\0' };

			*out++ = (char)strtoul(digits, NULL, 16);
			text += 4;
		} else {
			*out++ = *text++;
		}
	}
	*out = '\0';
}

/* `f(int) [clone .isra.0]`, as c++filt prints it, becomes `f(int).isra.0`. */
static void inline_clone_notes(char *name)
{
	static const char note[] = " [clone ";
	char *start, *end;

	while ((start = strstr(name, note)) && (end = strchr(start, ']'))) {
		memmove(end, end + 1, strlen(end));
		memmove(start, start + strlen(note), strlen(start + strlen(note)) + 1);
	}
}

static int split_rust_hash(struct reading *reading)
{
	char *tail = rust_hash_suffix(reading->name);

	if (!tail)
		return 0;
	reading->rust_hash = strdup(tail + 2);
	*tail = '\0';
	return reading->rust_hash ? 0 : -ENOMEM;
}

/* `VERSION`, `FILE`, `0xADDRESS` or `FILE+0xADDRESS`; a `#N` after it only made a label unique. */
static int parse_qualifier(const char *text, struct reading *reading)
{
	auto_free char *copy = strndup(text, strcspn(text, "#"));
	char *plus;

	if (!copy)
		return -ENOMEM;
	if (parse_address(copy, &reading->qualifier_address))
		return 0;
	plus = strrchr(copy, '+');
	if (plus && parse_address(plus + 1, &reading->qualifier_address))
		*plus = '\0';
	reading->qualifier = take_pointer(copy);
	return 0;
}

/* `text` has FILE before `colon` and QUALIFIER after `at`, where these are not NULL. */
static int add_reading(struct pattern *pattern, const char *text, const char *colon, const char *at)
{
	const char *name = colon ? colon + 1 : text;
	size_t length = at ? (size_t)(at - name) : strlen(name);
	struct reading *reading;

	if (vec_push(&pattern->readings, (struct reading){ 0 }))
		return -ENOMEM;
	reading = &pattern->readings.items[pattern->readings.count - 1];
	if (at && name[length - 1] == '@')
		length--;
	reading->name = strndup(name, length);
	reading->file = colon ? strndup(text, colon - text) : NULL;
	if (!reading->name || (colon && !reading->file))
		return -ENOMEM;
	decode_escapes(reading->name);
	inline_clone_notes(reading->name);
	if (split_rust_hash(reading) || (at && parse_qualifier(at + 1, reading)))
		return -ENOMEM;
	reading->is_address = parse_address(reading->name, &reading->address);
	reading->is_glob = strpbrk(reading->name, "*?[");
	reading->needle = choose_needle(reading->name);
	return reading->needle ? 0 : -ENOMEM;
}

static int add_readings(struct pattern *pattern, const char *text, const char *colon)
{
	const char *name = colon ? colon + 1 : text;
	const char *at = strrchr(name, '@');

	if (at && at > name && at[1] && add_reading(pattern, text, colon, at))
		return -ENOMEM;
	return add_reading(pattern, text, colon, NULL);
}

/* The first that is neither half of `::` nor in brackets, as in `f[abi:cxx11]`. */
static const char *find_lone_colon(const char *text)
{
	int nesting = 0;

	for (const char *c = text; *c; c++) {
		if (strchr("([{", *c))
			nesting++;
		else if (strchr(")]}", *c) && nesting)
			nesting--;
		else if (*c == ':' && c[1] == ':')
			c++;
		else if (*c == ':' && !nesting)
			return c;
	}
	return NULL;
}

int pattern_parse(const char *text, struct pattern *pattern, struct error *err)
{
	const char *colon = find_lone_colon(text);
	const struct reading *first;

	*pattern = (struct pattern){ .text = text, .tier = TIER_NONE };
	if (!*text || (colon && !colon[1]))
		return fail(
			err, -EINVAL,
			"the pattern '%s' names no function; write [FILE:]NAME, or FILE:* for all",
			text);
	if (colon == text)
		return fail(err, -EINVAL,
			    "the pattern '%s' has no file before its colon; write [FILE:]NAME",
			    text);
	if (add_readings(pattern, text, colon))
		return fail_no_memory(err);
	first = &pattern->readings.items[0];
	if (!strncasecmp(first->name, "0x", 2) && !first->is_address)
		return fail(err, -EINVAL,
			    "'%s' is not an address; write 0x and up to 16 hexadecimal digits",
			    first->name);
	if (colon && !pattern_path(pattern) && add_readings(pattern, text, NULL))
		return fail_no_memory(err);
	return 0;
}

void pattern_free(struct pattern *pattern)
{
	free(pattern->first_misfit);
	vec_for_each(reading, &pattern->readings) {
		free(reading->file);
		free(reading->name);
		free(reading->qualifier);
		free(reading->rust_hash);
		free(reading->needle);
	}
	vec_free(&pattern->readings);
	free(pattern->path);
}

const char *pattern_path(const struct pattern *pattern)
{
	const char *file = pattern->readings.items[0].file;

	return file && strchr(file, '/') ? file : NULL;
}

bool is_name_of_file(const char *name, const char *file_name)
{
	const char *rest;

	if (!text_starts_with(file_name, name))
		return false;
	rest = file_name + strlen(name);
	return !*rest || *rest == '.' || (*rest == '-' && isdigit((unsigned char)rest[1]));
}
