#include "collect/runtimes/python_code.h"

#include "collect/runtimes/python_lines.h"

#define GENERATION_BYTES (16 << 20)

struct python_code {
	const char *name, *source;
	struct python_line_table lines;
};

/* A string has one, two or four bytes for each character. What is no character becomes '?'. */
static const char *as_utf8(const struct python_text *text, struct arena *arena)
{
	size_t width = text->width == 2 || text->width == 4 ? text->width : 1;
	char bytes[2 * PYTHON_TEXT_MAX + 1], *out = bytes;

	for (size_t at = 0; at + width <= MIN(text->bytes, PYTHON_TEXT_MAX); at += width) {
		uint32_t code = 0;

		memcpy(&code, text->data + at, width);
		if (!code || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
			code = '?';

		int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

		*out++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
		while (more--)
			*out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	}
	*out = 0;
	return out > bytes ? arena_strdup(arena, bytes) : "?";
}

void python_codes_take(struct python_codes *codes, const struct python_code_copy *copy)
{
	struct arena *arena = &codes->young.arena;

	if (!codes->young.by_key.key_size)
		codes->young.by_key = MAP_OF(uint64_t, struct python_code);
	if (copy->head.bytes < offsetof(struct python_code_copy, lines) ||
	    copy->line_bytes > copy->head.bytes - offsetof(struct python_code_copy, lines) ||
	    map_find(&codes->young.by_key, &copy->head.key))
		return;
	*(struct python_code *)map_get(&codes->young.by_key, &copy->head.key) =
		(struct python_code){
			as_utf8(&copy->name, arena),
			as_utf8(&copy->file, arena),
			{ arena_copy(arena, copy->lines, copy->line_bytes), copy->line_bytes,
			  copy->minor, copy->first_line },
		};
}

bool python_codes_age(struct python_codes *codes)
{
	if (codes->young.arena.size + codes->young.by_key.count * sizeof(struct python_code) <
	    GENERATION_BYTES)
		return false;
	map_clear(&codes->old.by_key);
	arena_free(&codes->old.arena);
	codes->old = codes->young;
	memset(&codes->young, 0, sizeof(codes->young));
	return true;
}

struct function python_codes_function(const struct python_codes *codes, uint64_t frame)
{
	uint64_t key = frame >> PY_KEY_SHIFT, instruction = frame & PY_NO_INSTRUCTION;
	const struct python_code *code = map_find(&codes->young.by_key, &key);

	code = code ? code : map_find(&codes->old.by_key, &key);
	if (!code)
		return (struct function){ "[unknown]", "python", FUNCTION_PYTHON };

	const char *slash = strrchr(code->source, '/');

	return (struct function){
		code->name, slash ? slash + 1 : code->source, FUNCTION_PYTHON,
		instruction == PY_NO_INSTRUCTION ? 0
						 : python_line_at(&code->lines, (int)instruction),
		code->source,
		/* From 3.13 the interpreter puts a frame of its own around each __init__. */
		.plumbing = !strcmp(code->source, "__init__")
	};
}

void python_codes_free(struct python_codes *codes)
{
	map_clear(&codes->young.by_key);
	map_clear(&codes->old.by_key);
	arena_free(&codes->young.arena);
	arena_free(&codes->old.arena);
}
