#include "io/json/messages.h"

#include "base/parse.h"
#include "feed/settings.h"
#include "io/json/findings.h"
#include "io/json/resources/resources.h"
#include "io/json/sections.h"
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

static void codec_header(struct codec o, struct header *header)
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
	if (WRITTEN_IF(header->moment))
		FIELD(date, header, moment);

	struct codec features = codec_object(&o, "features", NULL);

	for (int i = 0; i < FEATURE_COUNT; i++)
		codec_feature(&features, feature_names[i], &header->features[i]);
}

static void codec_setting(struct codec o, const struct setting *setting, struct settings *settings)
{
	void *value = setting_in(settings, setting->place);
	const char *key = setting->name;

	if (setting->optional &&
	    (o.in ? !json_object_object_get(o.node, key) : setting_is_zero(setting, settings)))
		return;
	switch (setting->type) {
	case SETTING_SWITCH:
		codec_bool(&o, key, value);
		break;
	case SETTING_REAL:
		codec_real(&o, key, value, 3);
		break;
	case SETTING_NUMBER:
		codec_id(&o, key, value);
		break;
	case SETTING_SIZE:
		codec_count(&o, key, value);
		break;
	case SETTING_CPUS:
		codec_text(&o, key, value);
		break;
	case SETTING_NAME:
		codec_name(&o, key, value, setting->names);
		break;
	case SETTING_MASK:
		codec_mask(&o, key, value, setting->names);
		break;
	}
}

static void codec_settings(struct codec *c, const char *key, struct settings *settings)
{
	OBJECT;

	settings_each(setting)
		codec_setting(o, setting, settings);
	if (o.in)
		settings_mend(settings);
}

/*
 * The index of a replay finds `time` and `source` as the first of their names, so they come early.
 */
void codec_frame(struct codec o, struct frame *frame)
{
	FIELD(count, frame, seq);
	FIELD(date, frame, time);
	FIELD(instant, frame, start_ns);
	FIELD(instant, frame, end_ns);
	FIELD(real, frame, seconds, 9);
	codec_require(&o, "seconds", frame->seconds > 0, "above 0");
	codec_require(&o, "start_ns and end_ns",
		      frame->start_ns != NO_TIME && frame->end_ns != NO_TIME, "given");
	FIELD(bool, frame, partial);
	FIELD(bool, frame, late);
	if (WRITTEN_IF(frame->notice))
		FIELD(text, frame, notice);
	FIELD(source, frame, source);
	FIELD(settings, frame, settings);
	for (const struct io_section *const *section = io_sections; *section; section++)
		if ((*section)->fields)
			(*section)->fields(o, frame);
}

static void codec_estimate(struct codec *c, const char *key, struct estimate *estimate)
{
	OBJECT;

	FIELD(real, estimate, seconds, 6);
	FIELD(real, estimate, margin, 6);
}

/* A summary's senders and rings have only a few of the fields that a frame's have. */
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

static void codec_program(struct codec *c, const char *key, struct program *program)
{
	OBJECT;

	FIELD_CHARS(program, name);
	FIELD(count, program, count);
	FIELD(real, program, seconds, 6);
	FIELD(real, program, pct, 2);
}

static void codec_ended_process(struct codec *c, const char *key, struct ended_process *process)
{
	OBJECT;

	FIELD(id, process, pid);
	FIELD_CHARS(process, comm);
	FIELD(text, process, cmdline);
	FIELD(count, process, runtime_ns);
	FIELD(count, process, wall_ns);
	FIELD(bool, process, has_children);
}

static void codec_summary(struct codec o, struct summary *summary)
{
	FIELD(some_text, summary, command);
	FIELD(id, summary, exit_status);
	FIELD(real, summary, seconds, 6);
	FIELD(source, summary, source);
	FIELD(counts, summary, samples);
	FIELD(estimate, summary, user);
	FIELD(estimate, summary, kernel);
	FIELD(estimate, summary, guest);
	FIELD(estimate, summary, interrupts);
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
	FIELD_LIST(summary, programs, codec_program);
	FIELD(real, summary, programs_rest, 6);
	CODEC_LIST(&o, "processes", &summary->processes.longest, codec_ended_process);
	codec_amount(&o, "processes_lost", &summary->processes.lost);
	FIELD(real, summary, mean_cpus, 2);
	CODEC_LIST(&o, "ipis", &summary->senders, codec_sent);
	codec_count(&o, "ipis_rest", &summary->senders_rest);
	FIELD_LIST(summary, rings, codec_dropped);
	FIELD_LIST(summary, spans, codec_span);
	FIELD(hot_functions, summary, functions);
	FIELD(count, summary, functions_rest);
	FIELD(amount, summary, functions_rest_ns);
	FIELD(stack_counts, summary, stacks);

	struct codec wall = codec_object(&o, "wall", NULL);

	for (int state = 0; state < STATE_COUNT; state++)
		codec_real(&wall, state_names[state], &summary->wall[state], 6);
	FIELD(text, summary, wait_cause);
	codec_waits(o, &summary->waits);
	FIELD(count, summary, switches_unseen);
	FIELD(count, summary, recursion);
	codec_noise(o, &summary->noise);
	codec_disk_io(o, &summary->disk_io);
	codec_network(o, &summary->network);
	codec_memory_use(o, &summary->memory_use);
	if (WRITTEN_IF(summary->diagnosis.known))
		codec_findings(o, &summary->diagnosis);
	if (o.in)
		summary->diagnosis.seconds = summary->seconds;
}

static void codec_traffic(struct codec o, struct traffic *traffic)
{
	FIELD(count, traffic, frames);
	FIELD(count, traffic, events);
	if (o.in)
		*traffic = (struct traffic){ count_sum(traffic->frames, 0),
					     count_sum(traffic->events, 0) };
}

static void codec_firing(struct codec o, struct firing *firing)
{
	FIELD(instant, firing, ns);
	FIELD(date, firing, time);
	FIELD(some_text, firing, condition);
	FIELD(real, firing, value, 9);
	FIELD(cpu, firing, cpu);
	FIELD(some_text, firing, seen);
	FIELD(text, firing, snapshot);
}

/* A request that could not even be read is refused with no data. */
static void codec_reply(struct codec o, struct reply *reply)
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

	settings_each(setting)
		if (request_changes(request, setting))
			codec_setting(o, setting, settings);
	if (request->op == OP_DELAY) {
		codec_require(&o, "delay",
			      settings->delay >= DELAY_MIN && settings->delay <= DELAY_MAX,
			      "seconds from 0.1 to 86400");
	} else if (request->op == OP_ACK) {
		codec_traffic(o, &request->taken);
	}
	for (const struct io_section *const *section = io_sections; *section; section++)
		if ((*section)->arguments)
			(*section)->arguments(o, request);
}

/* After the names of the other requests come those of the instruments' switches. */
static void codec_op(struct codec o, struct request *request)
{
	const char *names[OP_GATHER + SETTINGS_MAX + 1] = { 0 };
	size_t places[COUNT_OF(names)] = { 0 };
	int count = OP_GATHER, op = (int)request->op;

	memcpy(names, op_names, OP_GATHER * sizeof(*names));
	settings_each(setting) {
		if (!setting->is)
			continue;
		if (request->op == OP_GATHER && request->setting == setting->place)
			op = count;
		places[count] = setting->place;
		names[count++] = setting->name;
	}
	op = request->op > OP_GATHER ? NONE : op;
	codec_name(&o, "op", &op, names);
	codec_require(&o, "op", op != NONE, "given");
	if (o.in) {
		request->op = op == NONE ? OP_CATALOG : (enum op)MIN(op, OP_GATHER);
		request->setting = op == NONE ? 0 : places[op];
	}
}

void codec_request(struct codec o, struct request *request)
{
	FIELD(count, request, id);
	codec_op(o, request);
	codec_arguments(codec_object(&o, "args", NULL), request);
}

void codec_message(struct codec o, struct message *message)
{
	switch (message->type) {
	case MSG_HEADER:
		codec_header(o, &message->header);
		break;
	case MSG_FRAME:
		codec_frame(o, &message->frame);
		break;
	case MSG_DETAIL:
		codec_detail(o, &message->detail);
		break;
	case MSG_REPLY:
		codec_reply(o, &message->reply);
		break;
	case MSG_SUMMARY:
		codec_summary(o, &message->summary);
		break;
	case MSG_FINDINGS:
		FIELD(real, &message->diagnosis, seconds, 6);
		codec_findings(o, &message->diagnosis);
		break;
	case MSG_SKIPPED:
		codec_traffic(o, &message->skipped);
		break;
	case MSG_TRIGGER:
		codec_firing(o, &message->firing);
		break;
	case MSG_REQUEST:
		codec_request(o, &message->request);
		break;
	default:
		break;
	}
}
