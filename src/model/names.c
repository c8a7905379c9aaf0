#include "model/names.h"

#include "base/parse.h"
#include "base/text.h"
#include "model/findings.h"

const char *const event_names[EVENT_KINDS + 1] = {
	[EVENT_SAMPLE] = "sample",
	[EVENT_RAISE] = "raise",
	[EVENT_ENTRY] = "entry",
	[EVENT_EXIT] = "exit",
};

#define FEATURE_NAME(id, name) [FEATURE_##id] = (name),
const char *const feature_names[FEATURE_COUNT + 1] = { [SOURCE_JITTER] = "jitter",
						       [SOURCE_CLOCK] = "clock",
						       [SOURCE_TICK] = "tick",
						       [SOURCE_CYCLES] = "cycles",
						       FEATURES(FEATURE_NAME) };

const char *const feature_state_names[FEATURE_STATES + 1] = {
	[FEATURE_ON] = "on",
	[FEATURE_OFF] = "off",
	[FEATURE_UNSUPPORTED] = "unsupported",
	[FEATURE_DENIED] = "denied",
};

bool names_parse_mask(const char *list, const char *const *names,
		      const char *(*respell)(const char *name), const char *what, unsigned *mask,
		      struct error *error)
{
	char item[64];
	int index;

	*mask = 0;
	while (parse_item(&list, item, sizeof(item))) {
		if (!parse_choice(respell ? respell(item) : item, names, what, &index, error))
			return false;
		*mask |= 1U << index;
	}
	/* An empty list is refused as an empty name is, with the choices. */
	return *mask || parse_choice("", names, what, &index, error);
}

bool names_parse_kinds(const char *list, unsigned *mask, struct error *error)
{
	return names_parse_mask(list, event_names, NULL, "kind of event", mask, error);
}

char *names_of_mask(const char *const *names, unsigned mask, char *out, size_t size)
{
	out[0] = 0;
	for (int i = 0; names[i]; i++)
		if (mask & 1U << i)
			text_append(out, size, "%s%s", out[0] ? "," : "", names[i]);
	return out;
}

const char *const finding_names[FINDING_KINDS + 1] = {
	[FINDING_CPU] = "cpu",	     [FINDING_CONTENTION] = "contention",
	[FINDING_QUOTA] = "quota",   [FINDING_LOCK] = "lock",
	[FINDING_DISK] = "disk",     [FINDING_NETWORK] = "network",
	[FINDING_MEMORY] = "memory", [FINDING_RECLAIM] = "reclaim",
	[FINDING_FORKS] = "forks",   [FINDING_INTERRUPTS] = "interrupts",
	[FINDING_STEAL] = "steal",   [FINDING_HUNG] = "hung",
	[FINDING_DROPS] = "drops",   [FINDING_DISAGREE] = "disagree",
};
