/* The JSON of the lines that are neither frames nor events. */
#include "base/parse.h"
#include "io/json/codec.h"
#include "model/names.h"

static void codec_cpu_info(struct codec *c, const char *key, struct cpu_info *cpu)
{
	OBJECT;

	FIELD(some_cpu, cpu, cpu);
	FIELD(id, cpu, socket);
	FIELD(bool, cpu, isolated);
	FIELD(bool, cpu, nohz_full);
}

static void codec_feature(struct codec *c, const char *key, struct feature *feature)
{
	OBJECT;

	FIELD(name, feature, state, feature_state_names);
	FIELD(text, feature, why);
}

void codec_header(struct codec o, struct header *header)
{
	FIELD(id, header, format);
	codec_require(&o, "format", header->format > 0, "a number from 1");
	FIELD(some_text, header, version);
	if (header->format > FORMAT)
		return; /* the rest may mean anything */
	FIELD(some_text, header, host);
	FIELD(some_text, header, kernel);
	FIELD(some_text, header, arch);
	FIELD(id, header, tick_hz);
	FIELD(date, header, start);
	FIELD(real, header, start_monotonic, 9);
	FIELD_LIST(header, cpus, codec_cpu_info);
	FIELD(text, header, notice);

	struct codec features = codec_object(&o, "features", NULL);

	for (int i = 0; i < FEATURE_COUNT; i++)
		codec_feature(&features, feature_names[i], &header->features[i]);
}

static void codec_estimate(struct codec *c, const char *key, struct estimate *estimate)
{
	OBJECT;

	FIELD(real, estimate, seconds, 6);
	FIELD(real, estimate, margin, 6);
}

static void codec_sent(struct codec *c, const char *key, struct sender *sender)
{
	OBJECT;

	FIELD(name, sender, reason, reason_names);
	FIELD(text, sender, function);
	FIELD(count, sender, count);
}

static void codec_dropped(struct codec *c, const char *key, struct ring *ring)
{
	OBJECT;

	FIELD(some_text, ring, id);
	FIELD(name, ring, kind, ring_kind_names);
	FIELD(some_text, ring, name);
	FIELD(count, ring, dropped);
}

void codec_summary(struct codec o, struct summary *summary)
{
	FIELD(some_text, summary, command);
	FIELD(id, summary, exit_status);
	FIELD(real, summary, seconds, 6);
	FIELD(source, summary, source);
	FIELD(counts, summary, samples);
	FIELD(estimate, summary, user);
	FIELD(estimate, summary, kernel);
	FIELD(estimate, summary, guest);
	FIELD(real, summary, runtime, 6);

	struct codec usage = codec_object(&o, "rusage", NULL);

	codec_real(&usage, "user", &summary->rusage_user, 6);
	codec_real(&usage, "system", &summary->rusage_system, 6);
	FIELD(count, summary, tasks);
	FIELD(count, summary, ipi_raised);
	FIELD(count, summary, table_full);
	codec_full_tables(o, summary->full);
	FIELD(name, summary, verdict, verdict_names);
	FIELD(name, summary, cause, cause_names);
	FIELD(text, summary, why);
	CODEC_LIST(&o, "ipis", &summary->senders, codec_sent);
	codec_count(&o, "ipis_rest", &summary->senders_rest);
	FIELD_LIST(summary, rings, codec_dropped);
	FIELD_LIST(summary, spans, codec_span);
}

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

void codec_traffic(struct codec o, struct traffic *traffic)
{
	FIELD(count, traffic, frames);
	FIELD(count, traffic, events);
	if (o.in)
		*traffic = (struct traffic){ count_sum(traffic->frames, 0),
					     count_sum(traffic->events, 0) };
}

void codec_reply(struct codec o, struct reply *reply)
{
	FIELD(count, reply, id);
	FIELD(bool, reply, ok);
	codec_text(&o, "why", &reply->why);
	codec_require(&o, "why", reply->ok || reply->why, "given with a refusal");
	o = codec_object(&o, "data", &(bool){ reply->source.name != NONE });
	FIELD(bool, reply, needs_force);
	FIELD(source, reply, source);
	FIELD(settings, reply, settings);
	FIELD_LIST(reply, names, codec_some_text);
}

static void codec_arguments(struct codec o, struct request *request)
{
	struct settings *settings = &request->settings;

	switch (request->op) {
	case OP_SOURCE:
		FIELD(name, &request->source, name, source_names);
		FIELD(id, &request->source, hz);
		FIELD(bool, request, force);
		codec_require(&o, "hz", request->source.hz == NONE || request->source.hz >= HZ_MIN,
			      "at least 11");
		break;
	case OP_DELAY:
		FIELD(real, settings, delay, 3);
		codec_require(&o, "delay",
			      settings->delay >= DELAY_MIN && settings->delay <= DELAY_MAX,
			      "seconds from 0.1 to 86400");
		break;
	case OP_CPUS:
		FIELD(text, settings, cpus);
		break;
	case OP_STREAM:
		FIELD(bool, settings, stream);
		FIELD(mask, settings, kinds, event_names);
		break;
	case OP_IPI_FILTER:
		FIELD(text, settings, from);
		FIELD(text, settings, to);
		FIELD(mask, settings, reasons, reason_names);
		break;
	case OP_RING_SIZE:
		FIELD(count, settings, ring_size);
		codec_require(&o, "ring_size",
			      settings->ring_size >= 4096 && settings->ring_size <= RING_SIZE_MAX &&
				      powerof2(settings->ring_size),
			      "a power of two from 4096 to 1073741824");
		break;
	case OP_AUDIT:
		FIELD(bool, settings, audit);
		break;
	case OP_CMDLINES:
		FIELD(bool, settings, cmdlines);
		break;
	case OP_SPAN_ADD:
	case OP_SPAN_DELETE:
		FIELD(some_text, request, span);
		break;
	case OP_WATCH:
		codec_subject(o, &request->subject);
		FIELD(bool, request, addresses);
		break;
	case OP_PREFER:
		FIELD(integer, &request->preference, uid, UINT32_MAX);
		FIELD_CHARS(&request->preference, user);
		FIELD_CHARS(&request->preference, name);
		FIELD(bool, &request->preference, within_cgroup);
		break;
	case OP_ACK:
		codec_traffic(o, &request->taken);
		break;
	default:
		break;
	}
}

void codec_request(struct codec o, struct request *request)
{
	int op = (int)request->op;

	FIELD(count, request, id);
	codec_name(&o, "op", &op, op_names);
	codec_require(&o, "op", op != NONE, "given");
	if (o.in)
		request->op = op == NONE ? OP_CATALOG : (enum op)op;
	codec_arguments(codec_object(&o, "args", NULL), request);
}
