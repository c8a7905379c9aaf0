#include "feed/triggers/condition.h"

#include <ctype.h>

#include "base/cpuset.h"
#include "base/parse.h"
#include "feed/settings.h"
#include "feed/message.h"
#include "model/names.h"
#include "stats/shares.h"

#define NAMES                                                                             \
	"busy, user, kern, ipi or noise (also as in kern:3), isolated, drops, disagree, " \
	"task:NAME, "                                                                     \
	"span:NAME, wait, disk, net, retransmits, growth, oom, pressure (also as in "     \
	"pressure:io), or finding (also as in finding:lock)"

enum condition_unit { UNIT_SHARE, UNIT_CPU_PERCENT, UNIT_RATE, UNIT_CPUS, UNIT_TIME, UNIT_BYTES };
enum condition_argument { TAKES_NOTHING, TAKES_CPU, TAKES_NAME, TAKES_RESOURCE, TAKES_KIND };

/* For each kind of condition: how it is written, and what the kernel must give for it. */
static const struct {
	const char *name;
	enum condition_argument takes;
	enum condition_unit unit;
	const char *example;
	int feature;
	bool sampled;
	size_t instrument; /* the SETTING() that it needs, or 0 */
} kinds[WATCH_KINDS] = {
	[WATCH_BUSY] = { "busy", TAKES_CPU, UNIT_SHARE, "busy>90", NONE, true },
	[WATCH_USER] = { "user", TAKES_CPU, UNIT_SHARE, "user>90", NONE, true },
	[WATCH_KERN] = { "kern", TAKES_CPU, UNIT_SHARE, "kern>50", NONE, true },
	[WATCH_IPI] = { "ipi", TAKES_CPU, UNIT_RATE, "ipi>10k", FEATURE_IPI_ENTRY },
	[WATCH_NOISE] = { "noise", TAKES_CPU, UNIT_SHARE, "noise>2", FEATURE_NOISE,
			  .instrument = SETTING(noise) },
	[WATCH_ISOLATED] = { "isolated", TAKES_NOTHING, UNIT_RATE, "isolated>10",
			     FEATURE_IPI_RAISE },
	[WATCH_DROPS] = { "drops", TAKES_NOTHING, UNIT_RATE, "drops>1k", NONE },
	[WATCH_DISAGREE] = { "disagree", TAKES_NOTHING, UNIT_CPUS, "disagree>1", FEATURE_PROC_STAT,
			     true },
	[WATCH_TASK] = { "task", TAKES_NAME, UNIT_CPU_PERCENT, "task:redis>80", NONE, true },
	[WATCH_SPAN] = { "span", TAKES_NAME, UNIT_TIME, "span:fsync>100ms", NONE },
	[WATCH_WAIT] = { "wait", TAKES_NOTHING, UNIT_TIME, "wait>50ms", FEATURE_WAITS,
			 .instrument = SETTING(waits) },
	[WATCH_DISK] = { "disk", TAKES_NOTHING, UNIT_TIME, "disk>100ms", FEATURE_FILES,
			 .instrument = SETTING(io) },
	[WATCH_NET] = { "net", TAKES_NOTHING, UNIT_BYTES, "net>100M", FEATURE_CONNECTIONS,
			.instrument = SETTING(io) },
	[WATCH_RETRANSMITS] = { "retransmits", TAKES_NOTHING, UNIT_RATE, "retransmits>10",
				FEATURE_CONNECTIONS, .instrument = SETTING(io) },
	[WATCH_GROWTH] = { "growth", TAKES_NOTHING, UNIT_BYTES, "growth>10M", NONE,
			   .instrument = SETTING(memory) },
	[WATCH_OOM] = { "oom", TAKES_NOTHING, UNIT_RATE, "oom>1", FEATURE_MEMORY_STALLS,
			.instrument = SETTING(memory) },
	[WATCH_PRESSURE] = { "pressure", TAKES_RESOURCE, UNIT_SHARE, "pressure>10",
			     FEATURE_PRESSURE },
	[WATCH_FINDING] = { "finding", TAKES_KIND, UNIT_TIME, "finding>500ms", NONE,
			    .instrument = SETTING(why) },
};

/* Cuts "for TIME" off the end. A task's name may have that word too, but no number after it. */
static bool take_time(struct condition *condition, char *text, struct error *error)
{
	char *word = NULL;

	for (char *at = text; (at = strcasestr(at, "for")); at++)
		if (at > text && isspace((unsigned char)at[-1]))
			word = at;
	if (!word ||
	    (!strncasecmp(text, "task", 4) && !isdigit((unsigned char)*text_skip_space(word + 3)) &&
	     !memchr(text, '>', (size_t)(word - text)) &&
	     !memchr(text, '<', (size_t)(word - text))))
		return true;
	*word = 0;
	return parse_period(text_skip_space(word + 3), &condition->lasts, error);
}

static bool take_argument(struct condition *condition, const char *text, struct error *error)
{
	enum condition_argument takes = kinds[condition->kind].takes;
	struct span_spec spec;
	long cpu;

	if (takes == TAKES_NAME) {
		text_trim(condition->name, sizeof(condition->name), text ? text : "");
		if (!condition->name[0])
			return fail_usage(error, "it needs a name, as in %s",
					  kinds[condition->kind].example);
		return condition->kind != WATCH_SPAN ||
		       (span_spec_parse(&spec, condition->name, error) &&
			(spec.kind != SPAN_COUNT ||
			 fail_usage(error, "a count has no slowest call; name a span")));
	}
	if (!text)
		return true;
	if (takes == TAKES_RESOURCE) {
		text_trim(condition->name, sizeof(condition->name), text);
		return parse_choice(condition->name, pressure_names, "resource",
				    &condition->resource, error);
	}
	if (takes == TAKES_KIND) {
		text_trim(condition->name, sizeof(condition->name), text);
		return parse_choice(condition->name, finding_names, "kind of finding",
				    &condition->finding, error);
	}
	if (takes == TAKES_NOTHING)
		return fail_usage(
			error,
			"%s is of the whole machine; leave out the colon and what follows it",
			kinds[condition->kind].name);
	text = text_skip_space(text);
	if (!parse_integer(text + (strncasecmp(text, "cpu", 3) ? 0 : 3), 0, CPU_LIMIT - 1, &cpu,
			   error))
		return fail_usage(error, "'%.40s' is no CPU; give the number of one, as in %s:3",
				  text, kinds[condition->kind].name);
	condition->cpu = (int)cpu;
	return true;
}

static bool take_limit(struct condition *condition, const char *text, struct error *error)
{
	enum condition_unit unit = kinds[condition->kind].unit;
	double limit = unit == UNIT_TIME			? parse_duration(text)
		       : unit == UNIT_BYTES			? parse_byte_rate(text)
		       : unit == UNIT_RATE || unit == UNIT_CPUS ? parse_frequency(text)
								: parse_percent(text);

	if (!(limit < (unit == UNIT_BYTES ? 0x1p50 : 1e10)))
		return fail_usage(error, "'%.40s' is no value for it; write it like %s",
				  text_skip_space(text), kinds[condition->kind].example);
	if (condition->below ? limit == 0 : unit == UNIT_SHARE && limit >= 100)
		return fail_usage(error, "that can never hold; give a value %s",
				  condition->below ? "above 0" : "below 100");
	condition->limit = limit;
	return true;
}

static char *last_comparison(char *text)
{
	char *found = NULL;

	for (; (text = strpbrk(text, "<>")); text++)
		found = text;
	return found;
}

bool condition_parse(struct condition *condition, const char *text, struct error *error)
{
	char copy[CONDITION_SIZE], name[CONDITION_SIZE], *argument = copy;

	*condition = (struct condition){ .cpu = NONE, .resource = NONE, .finding = NONE };
	if (strlen(text) >= CONDITION_SIZE)
		return fail_usage(error, "a condition has at most %d bytes; shorten it",
				  CONDITION_SIZE - 1);
	text_trim(condition->text, sizeof(condition->text), text);
	text_copy(copy, sizeof(copy), condition->text);
	if (!take_time(condition, copy, error))
		return false;

	char *comparison = last_comparison(copy);

	if (comparison) {
		condition->below = *comparison == '<';
		*comparison = 0;
	}
	text_trim(name, sizeof(name), strsep(&argument, ":"));
	while (condition->kind < WATCH_KINDS && strcasecmp(name, kinds[condition->kind].name) != 0)
		condition->kind++;
	if (condition->kind == WATCH_KINDS)
		return fail_usage(error,
				  "there is no condition '%.40s'; choose from " NAMES
				  ", as in 'kern>50 for 5s'",
				  name);
	return take_argument(condition, argument, error) &&
	       (!comparison || take_limit(condition, comparison + 1, error));
}

struct brief condition_value(const struct condition *condition, double value)
{
	enum condition_unit unit = kinds[condition->kind].unit;
	struct brief brief = unit == UNIT_TIME			      ? brief_duration(value * 1e9)
			     : unit == UNIT_BYTES		      ? brief_bytes(value)
			     : unit == UNIT_RATE || unit == UNIT_CPUS ? brief_count(value)
								      : brief_percent(value);

	text_append(brief.s, sizeof(brief.s), "%s",
		    unit == UNIT_TIME			      ? ""
		    : unit == UNIT_RATE || unit == UNIT_BYTES ? " a second"
		    : unit == UNIT_CPUS			      ? value == 1 ? " CPU" : " CPUs"
							      : "%");
	return brief;
}

bool condition_needs_only_cpus(const struct condition *condition)
{
	return condition->kind == WATCH_DISAGREE ||
	       (kinds[condition->kind].takes == TAKES_CPU && condition->kind != WATCH_NOISE);
}

static bool is_one_word(const struct condition *condition)
{
	return !strpbrk(condition->name, ":,");
}

/* Either may be the start of the other's name, as libc is of libc.so.6, or be left out. */
static bool is_same_file(const char *a, const char *b)
{
	return !strncmp(a, b, MIN(strlen(a), strlen(b)));
}

/* A frame has a span's name in full, and the user may have left out its group and its partner. */
bool condition_names_span(const struct condition *condition, const char *span)
{
	struct span_spec wanted, found;
	struct error ignored;

	if (!span_spec_parse(&found, span, &ignored))
		return false;
	if (found.kind == SPAN_USER && !strcmp(found.function, condition->name))
		return true;
	if (!span_spec_parse(&wanted, condition->name, &ignored))
		return false;
	if (!is_same_file(basename(wanted.path), basename(found.path)))
		return false;
	if (found.kind == SPAN_USER || wanted.kind == SPAN_USER)
		return !strcmp(found.function, wanted.function);
	return found.kind != SPAN_COUNT && (is_one_word(condition) || wanted.kind == found.kind) &&
	       !strcasecmp(span_spec_bare(wanted.entry), span_spec_bare(found.entry)) &&
	       (!wanted.exit[0] || !found.exit[0] ||
		!strcasecmp(span_spec_bare(wanted.exit), span_spec_bare(found.exit)));
}

size_t condition_instrument(const struct condition *condition)
{
	return kinds[condition->kind].instrument;
}

const char *condition_span(const struct condition *condition, const name_list *spans,
			   struct arena *arena)
{
	if (condition->kind != WATCH_SPAN)
		return NULL;
	list_each(span, spans)
		if (condition_names_span(condition, *span))
			return NULL;
	return arena_printf(arena, "%s%s", is_one_word(condition) ? "syscall:" : "",
			    condition->name);
}

static bool check_cpu(const struct condition *condition, const struct header *header,
		      const char *cpus, struct error *error)
{
	struct cpuset present = { 0 }, sampled = { 0 };

	list_each(cpu, &header->cpus) {
		cpuset_add(&present, cpu->cpu);
		if (!cpu->isolated)
			cpuset_add(&sampled, cpu->cpu);
	}
	if (!cpuset_parse_among(&(struct cpuset){ 0 }, brief_id(condition->cpu).s, &present,
				error) ||
	    (cpus && !cpuset_parse(&sampled, cpus, error)))
		return false;
	return !kinds[condition->kind].sampled || cpuset_has(&sampled, condition->cpu) ||
	       fail(error, "cpu%d is not sampled; name it in --cpu", condition->cpu);
}

static bool has_isolated_cpu(const struct header *header)
{
	list_each(cpu, &header->cpus)
		if (cpu->isolated)
			return true;
	return false;
}

static bool can_measure(const struct condition *condition, const struct header *header, int source,
			struct error *error)
{
	int needed = kinds[condition->kind].feature;
	struct feature feature =
		needed == NONE ? (struct feature){ FEATURE_ON } : header->features[needed];

	if (feature.state == FEATURE_UNSUPPORTED || feature.state == FEATURE_DENIED)
		return fail(error, "this machine lacks %s: %.300s", feature_names[needed],
			    feature.why ? feature.why : feature_state_names[feature.state]);
	if (condition->kind == WATCH_ISOLATED && !has_isolated_cpu(header))
		return fail(
			error,
			"no CPU of this machine is isolated; boot it with isolcpus= or nohz_full=");
	if (kinds[condition->kind].sampled && source == SOURCE_NONE)
		return fail(error, "the source none takes no samples; use another");
	return condition->kind != WATCH_DISAGREE || source != SOURCE_TICK ||
	       fail(error, "the tick is /proc/stat's own witness, and cannot disagree with it; use "
			   "another source");
}

/* Even a CPU that is busy throughout has a margin. */
static bool check_reach(const struct condition *condition, int hz, double delay,
			struct error *error)
{
	double margin = wilson_margin(1, hz * delay);
	bool is_sampled =
		kinds[condition->kind].sampled && kinds[condition->kind].unit == UNIT_SHARE;

	return !is_sampled || hz <= 0 ||
	       (condition->below ? condition->limit : 100 - condition->limit) > margin ||
	       fail(error,
		    "with %.0f samples a frame the margin is at least %.1f, so it could never "
		    "fire; give another value, or raise --freq or --delay",
		    hz * delay, margin);
}

bool condition_check(const struct condition *condition, const struct header *header,
		     struct source asked, const struct settings *settings, struct error *error)
{
	int source = asked.name, hz = source == SOURCE_TICK ? header->tick_hz : asked.hz;
	struct error ignored;
	const char *lead = ". It can watch";

	if (can_measure(condition, header, source, error))
		return (condition->cpu == NONE ||
			check_cpu(condition, header, settings->cpus, error)) &&
		       check_reach(condition, hz, settings->delay, error);
	for (int kind = 0; kind < WATCH_KINDS; kind++) {
		if (!can_measure(&(struct condition){ .kind = kind }, header, source, &ignored))
			continue;
		text_append(error->text, sizeof(error->text), "%s %s", lead, kinds[kind].name);
		lead = ",";
	}
	return false;
}

const char *condition_remedy(const struct condition *condition)
{
	switch (condition->kind) {
	case WATCH_WAIT:
		return "it needs --waits";
	case WATCH_NOISE:
		return "it needs --noise";
	case WATCH_DISK:
	case WATCH_NET:
	case WATCH_RETRANSMITS:
		return "it needs --io";
	case WATCH_GROWTH:
	case WATCH_OOM:
		return "it needs --memory";
	case WATCH_FINDING:
		return "it needs whole frames";
	case WATCH_PRESSURE:
		return "it needs the kernel's counts of pressure";
	case WATCH_SPAN:
		return "it needs that span, from --span";
	case WATCH_ISOLATED:
	case WATCH_IPI:
		return "it needs the counts of IPIs";
	case WATCH_DROPS:
		return "it needs the counts of the rings";
	default:
		return condition->cpu == NONE ? "it needs samples" : "it needs samples of that CPU";
	}
}
