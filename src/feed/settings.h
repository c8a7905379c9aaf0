/*
 * The one table of settings. A row gives the setting's JSON, its request, and its option for the
 * command line, the config and ssh.
 */
#pragma once

#include "feed/message.h"

/* Names a setting, by its member of struct settings. No switch has the place 0. */
#define SETTING(member) offsetof(struct settings, member)

enum setting_type {
	SETTING_SWITCH, /* bool */
	SETTING_REAL,	/* double */
	SETTING_NUMBER, /* int */
	SETTING_SIZE,	/* uint64_t */
	SETTING_CPUS,	/* a list as text, or NULL */
	SETTING_NAME,	/* int, one of `names` */
	SETTING_MASK,	/* unsigned, a bit for each of `names` */
};

struct setting {
	const char *name; /* in JSON */
	size_t place;
	enum setting_type type;
	const char *request; /* the name of the one that changes it, or NULL */
	const char *option;  /* without its dashes, or NULL */
	const char *const *names;
	bool optional; /* while it is 0 it is left out, and a request leaves it as it is */

	/* For an option with a value that sets nothing else. */
	bool (*parse)(const char *text, struct settings *settings, struct error *error);
	/* In place of `option` for ssh: the whole option without its dashes, or NULL for none. */
	const char *(*spell)(const struct settings *settings, struct arena *arena);

	/* For an instrument's switch, which then needs no row among the requests and the options.
	 */
	const char *is; /* as in "Waits are" */
	const char *help;
};

#define SETTINGS_MAX 32

extern const struct setting settings_table[]; /* the last has no name */

#define settings_each(setting) \
	for (const struct setting *setting = settings_table; setting->name; setting++)

static inline void *setting_in(const struct settings *settings, size_t place)
{
	return (char *)settings + place;
}

static inline bool *setting_switch(const struct settings *settings, size_t place)
{
	return setting_in(settings, place);
}

const struct setting *setting_at(size_t place);
bool setting_is_zero(const struct setting *setting, const struct settings *settings);
/* As an option without its dashes; NULL if another machine need not be told. */
const char *setting_as_option(const struct setting *setting, const struct settings *settings,
			      struct arena *arena);

const char *request_name(const struct request *request); /* NULL if it has none */
bool request_changes(const struct request *request, const struct setting *setting);
/* Takes over what the request asks for. Returns whether that is a change. */
bool settings_take(struct settings *settings, const struct request *request);
/* Gives what a file or another release has left out or named otherwise its default. */
void settings_mend(struct settings *settings);
