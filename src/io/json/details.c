/* The details of one task or CPU as JSON, and the request that asks for them. */
#include "io/json/sections.h"

static void codec_subject(struct codec o, struct subject *subject)
{
	FIELD(id, subject, pid);
	FIELD(id, subject, tid);
	FIELD(cpu, subject, cpu);
}

static void codec_function(struct codec *c, const char *key, struct hot_function *function)
{
	OBJECT;

	FIELD(some_text, function, name);
	FIELD(text, function, file);
	FIELD(bool, function, kernel);
	FIELD(count, function, samples);
}

void codec_detail(struct codec o, struct detail *detail)
{
	codec_subject(o, &detail->subject);
	FIELD(text, detail, cmdline);
	FIELD(id, detail, threads);
	FIELD(count, detail, samples);
	FIELD_LIST(detail, functions, codec_function);
}

static void arguments(struct codec o, struct request *request)
{
	if (request->op == OP_WATCH) {
		codec_subject(o, &request->subject);
		FIELD(bool, request, addresses);
	}
}

const struct io_section details_io = { .arguments = arguments };
