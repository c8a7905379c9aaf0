#include "feed/settings.h"

#include <assert.h>

#include "base/parse.h"
#include "base/text.h"
#include "feed/aids.h"
#include "model/names.h"

static bool take_delay(const char *text, struct settings *settings, struct error *error)
{
	return parse_delay(text, &settings->delay, error);
}

static bool take_budget(const char *text, struct settings *settings, struct error *error)
{
	return parse_budget(text, &settings->budget, error);
}

static bool take_reasons(const char *text, struct settings *settings, struct error *error)
{
	return ipi_parse_reasons(text, &settings->reasons, error);
}

static bool take_ring_size(const char *text, struct settings *settings, struct error *error)
{
	return parse_ring_size(text, &settings->ring_size, error);
}

static bool take_stack_kinds(const char *text, struct settings *settings, struct error *error)
{
	char first[64];

	return names_parse_mask(text, stack_kind_names, NULL, "kind of stacks",
				&settings->stack_kinds, error) &&
	       parse_item(&text, first, sizeof(first)) &&
	       parse_choice(first, stack_kind_names, "kind of stacks", &settings->stacks_of, error);
}

/* An earlier release on the other machine may not know these, so they come only where needed. */
static bool has_other_stacks(const struct settings *settings)
{
	return settings->stack_kinds & ~(1U << STACKS_OF_CPU);
}

static const char *spell_stack_kinds(const struct settings *settings, struct arena *arena)
{
	char others[128];

	names_of_mask(stack_kind_names, settings->stack_kinds & ~(1U << settings->stacks_of),
		      others, sizeof(others));
	return has_other_stacks(settings) ? arena_printf(arena, "stacks-of=%s%s%s",
							 stack_kind_names[settings->stacks_of],
							 *others ? "," : "", others)
					  : NULL;
}

static const char *spell_stacks(const struct settings *settings, struct arena *arena)
{
	return settings->stacks ? "stacks" : has_other_stacks(settings) ? "stacks=no" : NULL;
}

/* These three have no option of their own, but follow from one that shows something. */
static const char *spell_audit(const struct settings *settings, struct arena *arena)
{
	return settings->audit ? "view=drops" : NULL;
}

static const char *spell_cmdlines(const struct settings *settings, struct arena *arena)
{
	return settings->cmdlines ? "command-line" : NULL;
}

static const char *spell_sleepers(const struct settings *settings, struct arena *arena)
{
	return settings->sleepers == SLEEPERS_THREADS	  ? "all"
	       : settings->sleepers == SLEEPERS_PROCESSES ? "group=tree"
							  : NULL;
}

#define ROW(member, type, ...)                                        \
	{                                                             \
#member, SETTING(member), SETTING_##type, __VA_ARGS__ \
	}
#define INSTRUMENT(member, is_, help_) \
	ROW(member, SWITCH, #member, #member, .help = help_, .is = is_)

/* In the order of JSON. After the type come the request and the option. */
const struct setting settings_table[] = {
	ROW(delay, REAL, "delay", "delay", .parse = take_delay),
	ROW(hz, NUMBER, NULL), /* which goes with the source */
	ROW(budget, REAL, NULL, "budget", .optional = true, .parse = take_budget),
	ROW(cpus, CPUS, "cpus", "cpu"),
	ROW(from, CPUS, "ipi_filter", "from"),
	ROW(to, CPUS, "ipi_filter", "to"),
	ROW(reasons, MASK, "ipi_filter", "reason", reason_names, .parse = take_reasons),
	ROW(stream, SWITCH, "stream", "stream"),
	ROW(kinds, MASK, "stream", "kind", event_names),
	ROW(ring_size, SIZE, "ring_size", "ring-size", .parse = take_ring_size),
	ROW(audit, SWITCH, "audit", .spell = spell_audit),
	ROW(cmdlines, SWITCH, "cmdlines", .spell = spell_cmdlines),
	ROW(sleepers, NAME, "sleepers", .names = sleeper_names, .spell = spell_sleepers),
	ROW(stacks, SWITCH, "stacks", "stacks", .spell = spell_stacks, .is = "Stacks are"),
	ROW(stacks_of, NAME, NULL, .names = stack_kind_names),
	ROW(stack_kinds, MASK, "stacks", "stacks-of", stack_kind_names, .optional = true,
	    .parse = take_stack_kinds, .spell = spell_stack_kinds),
	INSTRUMENT(waits, "Waits are", "gather where wall time went, and who is to blame"),
	INSTRUMENT(explain, "Slow calls are", "say where the time of the spans' slow calls went"),
	INSTRUMENT(noise, "Noise is", "gather all that takes a CPU from its task"),
	INSTRUMENT(io, "I/O is", "gather disk and network traffic, by file and socket"),
	INSTRUMENT(memory, "Memory is", "gather who grows, stalls or is killed for memory"),
	INSTRUMENT(why, "Findings are", "find what is wrong, and who is to blame"),
	ROW(for_why, MASK, NULL, .names = aid_names, .optional = true),
	{ 0 },
};

static_assert(COUNT_OF(settings_table) <= SETTINGS_MAX, "raise it");

const struct setting *setting_at(size_t place)
{
	const struct setting *setting = settings_table;

	while (setting->name && setting->place != place)
		setting++;
	assert(setting->name);
	return setting;
}

static size_t size_of(const struct setting *setting)
{
	static const size_t sizes[] = {
		[SETTING_SWITCH] = sizeof(bool),  [SETTING_REAL] = sizeof(double),
		[SETTING_NUMBER] = sizeof(int),	  [SETTING_SIZE] = sizeof(uint64_t),
		[SETTING_CPUS] = sizeof(char *),  [SETTING_NAME] = sizeof(int),
		[SETTING_MASK] = sizeof(unsigned)
	};

	return sizes[setting->type];
}

bool setting_is_zero(const struct setting *setting, const struct settings *settings)
{
	return !memcmp(setting_in(settings, setting->place), &(uint64_t){ 0 }, size_of(setting));
}

const char *setting_as_option(const struct setting *setting, const struct settings *settings,
			      struct arena *arena)
{
	const void *value = setting_in(settings, setting->place);
	char names[128];

	if (setting->spell)
		return setting->spell(settings, arena);
	if (!setting->option || setting_is_zero(setting, settings))
		return NULL;
	switch (setting->type) {
	case SETTING_REAL:
		return arena_printf(arena, "%s=%.3f", setting->option, *(const double *)value);
	case SETTING_SIZE:
		return arena_printf(arena, "%s=%s", setting->option,
				    brief_size(*(const uint64_t *)value).s);
	case SETTING_CPUS:
		return arena_printf(arena, "%s=%s", setting->option, *(const char *const *)value);
	case SETTING_MASK:
		return arena_printf(arena, "%s=%s", setting->option,
				    names_of_mask(setting->names, *(const unsigned *)value, names,
						  sizeof(names)));
	default:
		assert(setting->type == SETTING_SWITCH);
		return setting->option;
	}
}

const char *request_name(const struct request *request)
{
	return request->op == OP_GATHER	 ? setting_at(request->setting)->name
	       : request->op < OP_GATHER ? op_names[request->op]
					 : NULL;
}

bool request_changes(const struct request *request, const struct setting *setting)
{
	const char *name = request_name(request);

	return name && setting->request && !strcmp(name, setting->request);
}

/* Slow calls and the stacks of waits need the waits. Whichever of the two was asked for last
 * decides. */
static void reconcile(struct settings *settings, const struct request *request)
{
	if (request->op == OP_GATHER && request->setting == SETTING(waits) && !settings->waits) {
		settings->explain = false;
		settings->stack_kinds &= ~STACKS_THAT_NEED_WAITS;
		settings->stacks &= settings->stack_kinds != 0;
		settings->stacks_of = settings->stack_kinds ? settings->stacks_of : STACKS_OF_CPU;
	}
	settings->waits |= settings_take_wait_stacks(settings);
}

bool settings_take(struct settings *settings, const struct request *request)
{
	bool changed = false;

	settings_each(setting) {
		void *value = setting_in(settings, setting->place);
		const void *asked = setting_in(&request->settings, setting->place);

		if (!request_changes(request, setting) ||
		    (setting->optional && setting_is_zero(setting, &request->settings)))
			continue;
		changed |= memcmp(value, asked, size_of(setting)) != 0;
		memcpy(value, asked, size_of(setting));
	}
	reconcile(settings, request);
	settings_mend(settings);
	return changed;
}

void settings_mend(struct settings *settings)
{
	settings_each(setting)
		if (setting->type == SETTING_NAME &&
		    *(int *)setting_in(settings, setting->place) == NONE)
			*(int *)setting_in(settings, setting->place) = 0;
	if (!(settings->budget > 0))
		settings->budget = 0;
	if (!settings->stack_kinds)
		settings->stack_kinds = 1U << settings->stacks_of;
	if (!(settings->stack_kinds & 1U << settings->stacks_of))
		settings->stacks_of = __builtin_ctz(settings->stack_kinds);
}
