/* Changes to what the live feed measures. */
#include "base/clock.h"
#include "collect/live_state.h"
#include "collect/spans/catalog.h"

/* Everything that can fail comes first, so that a failure changes nothing. */
static bool change(struct live *live, const struct settings *settings,
		   const struct request *request, bool *needs_force, struct error *error)
{
	struct sampler *sampler = live->sampler;
	struct source source = request->op == OP_SOURCE ? request->source : sampler->source;
	struct stream *stream = NULL;
	struct plan plan;

	if (!plan_make(&plan, settings, &live->kernel.machine, error))
		return false;
	if (source.name == NONE)
		source.name = sampler->source.name;
	if (request->op != OP_SOURCE || source.hz == NONE)
		source.hz = settings->hz;
	plan.settings.hz = source.hz;

	if (request->op == OP_SOURCE || request->op == OP_CPUS)
		sampler =
			live_open_sampler(live, source, &plan, request->force, needs_force, error);
	if (!sampler || (settings->stream && !live->stream &&
			 !(stream = stream_open(&live->kernel, settings->ring_size, error)))) {
		arena_free(&plan.arena);
		return false;
	}
	live_cut_frame(live, &plan, sampler);
	arena_free(&live->plan.arena);
	live->plan = plan;
	live->stream = stream ? stream : live->stream;
	return true;
}

bool live_change_source(struct live *live, struct source source, struct error *error)
{
	struct settings settings = live->plan.settings;

	return change(live, &settings, &(struct request){ .op = OP_SOURCE, .source = source },
		      &(bool){ false }, error);
}

void live_set_audit(struct live *live, bool on)
{
	audit_free(live->audit);
	live->audit = on ? audit_new(live->kernel.machine.cpu_limit) : NULL;
	live->plan.settings.audit = on;
}

static bool change_spans(struct live *live, const struct request *request, struct error *error)
{
	int place = request->op == OP_SPAN_DELETE ? spans_find(&live->spans, request->span) : NONE;

	if (request->op == OP_SPAN_DELETE && place == NONE)
		return fail(error, "there is no span %s any more", request->span);
	if (request->op == OP_SPAN_ADD &&
	    !spans_add(&live->spans, &live->kernel, request->span, error))
		return false;
	live_cut_frame(live, &live->plan, live->sampler);
	if (place != NONE)
		spans_remove(&live->spans, place);
	return true;
}

static bool obey(struct live *live, const struct request *request, struct message *answer,
		 struct error *error)
{
	const struct settings *asked = &request->settings;
	struct settings settings = live->plan.settings;
	struct catalog catalog;

	switch (request->op) {
	case OP_DELAY:
		live->plan.settings.delay = asked->delay;
		live->frame_end = MAX(live->frame_start + live_delay_ns(live), clock_now());
		return true;
	case OP_RING_SIZE:
		if (live->stream &&
		    !stream_resize(live->stream, asked->ring_size, live->sink, live->origin, error))
			return false;
		live->plan.settings.ring_size = asked->ring_size;
		return true;
	case OP_SPAN_ADD:
	case OP_SPAN_DELETE:
		return change_spans(live, request, error);
	case OP_CATALOG:
		catalog_open(&catalog, live->kernel.tracefs);
		answer->reply.names = catalog_list(&catalog, &answer->arena);
		catalog_close(&catalog);
		return true;
	case OP_AUDIT:
		live_set_audit(live, asked->audit);
		return true;
	case OP_WATCH:
		tasks_select(&live->tasks, &live->kernel, request->subject);
		details_set(live->details, request->addresses ? request->subject : NO_SUBJECT);
		return true;
	case OP_CMDLINES:
		live->plan.settings.cmdlines = asked->cmdlines;
		return true;
	case OP_PREFER:
		live->tasks.preference = request->preference;
		return true;
	case OP_CPUS:
		settings.cpus = asked->cpus;
		break;
	case OP_STREAM:
		settings.stream = asked->stream;
		settings.kinds = asked->kinds;
		break;
	case OP_IPI_FILTER:
		settings.from = asked->from;
		settings.to = asked->to;
		settings.reasons = asked->reasons;
		break;
	case OP_SOURCE:
		break;
	default:
		return fail(error, "that works only in a replay or over ssh");
	}
	return change(live, &settings, request, &answer->reply.needs_force, error);
}

void live_request(struct feed *feed, const struct request *request)
{
	struct live *live = (struct live *)feed;
	struct message *message = message_new(MSG_REPLY);
	struct reply *reply = &message->reply;
	struct error error;

	reply->id = request->id;
	reply->ok = obey(live, request, message, &error);
	reply->why = reply->ok ? NULL : arena_strdup(&message->arena, error.text);
	reply->source = live->sampler->source;
	reply->source.achieved_hz = NAN;
	reply->settings = settings_copy(&message->arena, &live->plan.settings);
	live->sink->send(live->sink, message);
}
