/* Growth, stalls and kills as JSON and as metrics. */
#include "io/json/resources/resources.h"

static void codec_grower(struct codec *c, const char *key, struct grower *grower)
{
	OBJECT;

	codec_process(o, &grower->process);
	FIELD(amount, grower, rss_bytes);
	FIELD(change, grower, growth_bytes);
	FIELD(name, grower, trend, trend_names);
	FIELD(real, grower, seconds, 3);
	FIELD(change, grower, change_bytes);
	FIELD_LIST(grower, history, codec_amount);
	codec_require(&o, "history", grower->history.n <= RSS_POINTS, "at most 32 long");
	if (o.in)
		grower->history.unknown = false;
}

static void codec_stall(struct codec *c, const char *key, struct memory_stall *stall)
{
	OBJECT;

	codec_process(o, &stall->process);
	FIELD(text, stall, cgroup);
	for (int kind = 0; kind < STALL_KINDS; kind++) {
		struct codec one = codec_object(&o, stall_names[kind], NULL);

		codec_amount(&one, "count", &stall->count[kind]);
		codec_amount(&one, "ns", &stall->ns[kind]);
	}
}

static void codec_kill(struct codec *c, const char *key, struct oom_kill *kill)
{
	OBJECT;

	codec_process(o, &kill->process);
	FIELD(instant, kill, at_ns);
	FIELD(count, kill, rss_bytes);
	FIELD(name, kill, limit, limit_names);
	FIELD(text, kill, cgroup);
	codec_process(codec_object(&o, "by", NULL), &kill->by);
}

/* While it is not measured, the first field is null and the others left out. */
void codec_memory_use(struct codec o, struct memory_use *use)
{
	struct memory_use unknown = { .growers.unknown = true };

	if (!o.in && !use->known)
		use = &unknown;
	FIELD_LIST(use, growers, codec_grower);
	if (WRITTEN_IF(use->known)) {
		CODEC_LIST(&o, "memory_stalls", &use->stalls, codec_stall);
		codec_amount(&o, "memory_stalls_rest", &use->stalls_rest_ns);
		CODEC_LIST(&o, "oom_kills", &use->kills, codec_kill);
		codec_amount(&o, "oom_kills_rest", &use->kills_rest);
		FIELD(count, use, refault_bytes);
		if (WRITTEN_IF(use->untimed_faults))
			FIELD(amount, use, untimed_faults);
	}
	if (o.in && use->growers.unknown) {
		*use = (struct memory_use){ 0 };
	} else if (o.in) {
		use->known = true;
	}
}

static void fields(struct codec o, struct frame *frame)
{
	codec_memory_use(o, &frame->memory_use);
}

static const struct metric seconds = { .name = "memory_stall_seconds_total",
				       .help = "Time that tasks have lost for want of memory." };
static const struct metric kills = { .name = "oom_kills_total",
				     .help = "Processes that were killed for memory." };

static void metrics(struct series_set *set, const struct frame *frame)
{
	const struct memory_use *use = &frame->memory_use;

	if (!use->known || use->stalls.unknown)
		return;
	for (int kind = 0; kind < STALL_KINDS; kind++) {
		uint64_t ns = 0;

		list_each(stall, &use->stalls)
			ns += stall->ns[kind];
		series_note(set, &seconds, real(ns) / 1e9, "kind=\"%s\"", stall_names[kind]);
	}
	series_note(set, &kills, real(use->kills.n + use->kills_rest), NO_LABELS);
}

const struct io_section memory_use_io = { .fields = fields, .metrics = metrics };
