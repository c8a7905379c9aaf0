#include "base/map.h"

#include <assert.h>
#include <sys/random.h>

#include "base/memory.h"

static size_t entry_size(const struct map *map)
{
	return ROUND_UP(map->value_size + map->key_size, 8);
}

static char *entry(const struct map *map, size_t place)
{
	return map->entries + place * entry_size(map);
}

/* A multiplication by the golden ratio, with its high bits folded into the low ones. */
static uint64_t stir(uint64_t hash)
{
	hash *= 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* Keys come from recordings, so which of them collide must not be known beforehand. */
static uint64_t secret;

static __attribute__((constructor)) void choose_secret(void)
{
	(void)!getrandom(&secret, sizeof(secret), GRND_INSECURE);
}

static uint64_t hash_of(const char *key, size_t size)
{
	uint64_t hash = secret, word;

	for (; size >= sizeof(word); key += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = stir(hash ^ word);
	}
	word = 0;
	memcpy(&word, key, size);
	return stir(stir(hash ^ word));
}

/* The slot of that key, or the empty one where it would go. The index is never over half full. */
static uint32_t *probe(const struct map *map, const void *key)
{
	for (uint64_t hash = hash_of(key, map->key_size);; hash++) {
		uint32_t *slot = &map->index[hash & (map->room * 2 - 1)];

		if (!*slot || !memcmp(entry(map, *slot - 1) + map->value_size, key, map->key_size))
			return slot;
	}
}

static void build_index(struct map *map)
{
	free(map->index);
	map->index = xcalloc(map->room * 2, sizeof(*map->index));
	for (size_t place = 0; place < map->count; place++)
		*probe(map, entry(map, place) + map->value_size) = (uint32_t)place + 1;
}

void *map_find(const struct map *map, const void *key)
{
	uint32_t slot = map->count ? *probe(map, key) : 0;

	return slot ? entry(map, slot - 1) : NULL;
}

void *map_get(struct map *map, const void *key)
{
	char *value = map_find(map, key);
	size_t room = map->room;

	if (value)
		return value;
	map->entries = list_grow(NULL, map->entries, map->count, &map->room, entry_size(map));
	if (map->room != room)
		build_index(map);
	assert(map->count < map->room && map->count < UINT32_MAX);
	value = entry(map, map->count++);
	memcpy(value + map->value_size, key, map->key_size);
	*probe(map, key) = (uint32_t)map->count;
	return value;
}

void *map_next(const struct map *map, size_t *cursor)
{
	return *cursor < map->count ? entry(map, (*cursor)++) : NULL;
}

void map_keep(struct map *map, bool (*wanted)(void *context, void *value), void *context)
{
	size_t kept = 0;

	for (size_t place = 0; place < map->count; place++)
		if (wanted(context, entry(map, place)) && kept++ != place)
			memcpy(entry(map, kept - 1), entry(map, place), entry_size(map));
	if (kept == map->count)
		return;
	map->count = kept;
	build_index(map);
}

void map_clear(struct map *map)
{
	free(map->entries);
	free(map->index);
	*map = (struct map){ .key_size = map->key_size, .value_size = map->value_size };
}
