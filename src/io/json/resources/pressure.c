/* Pressure and throttling as JSON and as metrics. */
#include "io/json/resources/resources.h"

static void codec_throttle(struct codec *c, const char *key, struct throttle *throttle)
{
	OBJECT;

	FIELD(some_text, throttle, cgroup);
	FIELD(amount, throttle, periods);
	FIELD(amount, throttle, throttled_periods);
	FIELD(amount, throttle, ns);
}

static void codec_pressure(struct codec holder, struct pressure *pressure)
{
	bool has_any = false;

	for (int of = 0; of < PRESSURES; of++)
		has_any |= pressure->of[of].known;

	struct codec all = codec_object(&holder, "pressure", &has_any);

	for (int of = 0; of < PRESSURES; of++) {
		struct codec o = codec_object(&all, pressure_names[of], &pressure->of[of].known);

		if (!o.node)
			continue;
		FIELD(amount, &pressure->of[of], some_ns);
		FIELD(count, &pressure->of[of], full_ns);
	}
	if (holder.in || pressure->throttles.n)
		CODEC_LIST(&holder, "throttled", &pressure->throttles, codec_throttle);
	if (holder.in)
		pressure->throttles.unknown = false;
}

static void fields(struct codec o, struct frame *frame)
{
	codec_pressure(o, &frame->pressure);
}

static const struct metric seconds = {
	.name = "pressure_seconds_total",
	.help = "Time in which some task, or all, waited for a resource."
};

static void metrics(struct series_set *set, const struct frame *frame)
{
	for (int of = 0; of < PRESSURES; of++) {
		const struct pressure_time *time = &frame->pressure.of[of];

		if (!time->known)
			continue;
		series_note(set, &seconds, real(time->some_ns) / 1e9,
			    "resource=\"%s\",tasks=\"some\"", pressure_names[of]);
		series_note(set, &seconds, real(time->full_ns) / 1e9,
			    "resource=\"%s\",tasks=\"full\"", pressure_names[of]);
	}
}

const struct io_section pressure_io = { .fields = fields, .metrics = metrics };
