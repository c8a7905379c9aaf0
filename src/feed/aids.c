#include "feed/aids.h"

#include "feed/settings.h"

const char *const aid_names[AIDS + 1] = {
	[AID_WAITS] = "waits",
	[AID_IO] = "io",
	[AID_MEMORY] = "memory",
	[AID_NOISE] = "noise",
	[AID_CPU_STACKS] = "cpu_stacks",
	[AID_HOLDER_STACKS] = "holder_stacks",
	[AID_MEMORY_STACKS] = "memory_stacks",
};

/* For each aid, its switch in the settings, or else its kind of stacks. */
static const struct {
	size_t place;
	int stacks;
} settings_of[AIDS] = {
	[AID_WAITS] = { offsetof(struct settings, waits) },
	[AID_IO] = { offsetof(struct settings, io) },
	[AID_MEMORY] = { offsetof(struct settings, memory) },
	[AID_NOISE] = { offsetof(struct settings, noise) },
	[AID_CPU_STACKS] = { .stacks = STACKS_OF_CPU },
	[AID_HOLDER_STACKS] = { .stacks = STACKS_OF_HOLDER },
	[AID_MEMORY_STACKS] = { .stacks = STACKS_OF_MEMORY },
};

unsigned aids_on(const struct settings *settings)
{
	unsigned aids = 0;

	for (int aid = 0; aid < AIDS; aid++)
		if (settings_of[aid].place
			    ? *setting_switch(settings, settings_of[aid].place)
			    : settings_gather_stacks(settings, settings_of[aid].stacks))
			aids |= 1U << aid;
	return aids;
}

static void turn(struct settings *settings, int aid, bool on)
{
	if (settings_of[aid].place) {
		*setting_switch(settings, settings_of[aid].place) = on;
		return;
	}

	unsigned kind = 1U << settings_of[aid].stacks;
	unsigned kinds = (settings->stacks ? settings->stack_kinds & ~kind : 0) | (on ? kind : 0);

	settings->stacks = kinds;
	settings->stack_kinds = kinds ? kinds : 1U << STACKS_OF_CPU;
	if (!(settings->stack_kinds & 1U << settings->stacks_of))
		settings->stacks_of = __builtin_ctz(settings->stack_kinds);
}

struct settings aids_left_out(struct settings settings)
{
	for (int aid = 0; aid < AIDS; aid++)
		if (settings.for_why & 1U << aid)
			turn(&settings, aid, false);
	settings.for_why = 0;
	return settings;
}

struct settings aids_added(struct settings settings, unsigned aids)
{
	settings = aids_left_out(settings);
	aids |= aids & AID(HOLDER_STACKS) ? AID(WAITS) : 0;
	settings.for_why = settings.why ? aids & ~aids_on(&settings) : 0;
	for (int aid = 0; aid < AIDS; aid++)
		if (settings.for_why & 1U << aid)
			turn(&settings, aid, true);
	return settings;
}
