#include "collect/symbols/modules.h"

#include "base/text.h"

/* address type name\t[module] */
bool modules_parse_symbol(char *line, const char **name, const char **module)
{
	char *type = strchr(line, ' '), *owner = strstr(line, "\t[");

	if (!type || !type[1] || !strchr("tTwW", type[1]) || !type[2])
		return false;
	*name = type + 3;
	*module = owner ? owner + 2 : NULL;
	if (owner)
		owner[2 + strcspn(owner + 2, "]")] = 0;
	type[3 + strcspn(type + 3, "\t\n")] = 0;
	return true;
}

/* Of the names alone, as the rest of each line changes with use. */
static uint64_t hash_of_loaded(void)
{
	FILE *list = fopen("/proc/modules", "re");
	uint64_t hash = 0;
	char line[4096];

	while (list && fgets(line, sizeof(line), list)) {
		line[strcspn(line, " ")] = 0;
		hash = hash * 31 + text_hash(line);
	}
	if (list)
		fclose(list);
	return hash;
}

static void read_owners(struct modules *modules)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	const char *name, *module, *kept = "";
	char line[1024];

	modules->owners = MAP_OF(uint64_t, const char *);
	while (symbols && fgets(line, sizeof(line), symbols)) {
		if (!modules_parse_symbol(line, &name, &module) || !module)
			continue;
		if (strcmp(kept, module) != 0)
			kept = arena_strdup(&modules->names, module);
		*(const char **)map_get(&modules->owners, &(uint64_t){ text_hash(name) }) = kept;
	}
	if (symbols)
		fclose(symbols);
}

const char *modules_owner(struct modules *modules, const char *function)
{
	uint64_t loaded = hash_of_loaded();

	if (loaded != modules->loaded) {
		modules_free(modules);
		read_owners(modules);
		modules->loaded = loaded;
	}

	const char **owner = map_find(&modules->owners, &(uint64_t){ text_hash(function) });

	return owner ? *owner : NULL;
}

void modules_free(struct modules *modules)
{
	map_clear(&modules->owners);
	arena_free(&modules->names);
}
