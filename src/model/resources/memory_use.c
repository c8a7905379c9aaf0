#include "model/resources/memory_use.h"

#include "model/section.h"

const char *const trend_names[TRENDS + 1] = {
	[TREND_FLAT] = "flat", [TREND_CLIMBS] = "climbs", [TREND_SAWTOOTH] = "sawtooth",
	[TREND_GREW] = "grew", [TREND_SHRANK] = "shrank",
};

const char *const stall_names[STALL_KINDS + 1] = {
	[STALL_RECLAIM] = "reclaim",	   [STALL_CGROUP_RECLAIM] = "cgroup_reclaim",
	[STALL_COMPACTION] = "compaction", [STALL_SWAP_IN] = "swap_in",
	[STALL_FAULT] = "major_fault",
};

const char *const limit_names[LIMITS + 1] = {
	[LIMIT_MACHINE] = "machine", [LIMIT_CGROUP] = "cgroup"
};

uint64_t stall_total_ns(const struct memory_stall *stall)
{
	uint64_t ns = 0;

	for (int kind = 0; kind < STALL_KINDS; kind++)
		ns += stall->ns[kind];
	return ns;
}

int stall_main_kind(const struct memory_stall *stall)
{
	int main = 0;

	for (int kind = 1; kind < STALL_KINDS; kind++)
		main = stall->ns[kind] > stall->ns[main] ? kind : main;
	return main;
}

void memory_use_count_stall(struct frame_sum *sum, const struct memory_stall *stall)
{
	struct row_key key =
		ROW_KEY("stalls", key_pair(stall->process.pid, stall->process.followed),
			text_hash(stall->process.comm));
	bool is_new;
	struct memory_stall *row = sum_row(sum, &sum->frame.memory_use.stalls, key, &is_new);

	row->process = stall->process;
	if (stall->cgroup)
		row->cgroup = sum_text(sum, row->cgroup, stall->cgroup);
	for (int kind = 0; kind < STALL_KINDS; kind++) {
		row->count[kind] += stall->count[kind];
		row->ns[kind] += stall->ns[kind];
	}
}

/* All but the growth is the latest part's. */
static void count_grower(struct frame_sum *sum, const struct grower *grower)
{
	bool is_new;
	struct grower *row = sum_row(sum, &sum->frame.memory_use.growers,
				     ROW_KEY("growers", (uint64_t)grower->process.pid), &is_new);
	uint64_t before = (uint64_t)row->growth_bytes;

	*row = *grower;
	row->growth_bytes = (int64_t)(before + (uint64_t)grower->growth_bytes);
	list_detach(&sum->arena, &row->history);
}

static void merge(struct frame_sum *sum, const struct frame *frame)
{
	const struct memory_use *part = &frame->memory_use;
	struct memory_use *total = &sum->frame.memory_use;

	if (!part->known)
		return;
	total->refault_bytes = total->known ? count_sum(total->refault_bytes, part->refault_bytes)
					    : part->refault_bytes;
	total->known = true;
	total->stalls.unknown = part->stalls.unknown && !total->stalls.n;
	total->kills.unknown = part->kills.unknown && !total->kills.n;
	total->stalls_rest_ns += part->stalls_rest_ns;
	total->kills_rest += part->kills_rest;
	total->untimed_faults += part->untimed_faults;
	list_each(grower, &part->growers)
		count_grower(sum, grower);
	list_each(stall, &part->stalls)
		memory_use_count_stall(sum, stall);
	list_each(kill, &part->kills) {
		struct oom_kill copy = *kill;

		copy.cgroup = arena_strdup(&sum->arena, kill->cgroup);
		*list_add(&sum->arena, &total->kills) = copy;
	}
}

/* A steady climb comes before all that has changed more. */
static int most_suspect_first(const void *left, const void *right)
{
	const struct grower *a = left, *b = right;
	bool first_climbs = a->trend == TREND_CLIMBS, second_climbs = b->trend == TREND_CLIMBS;

	return first_climbs != second_climbs	    ? COMPARE(second_climbs, first_climbs)
	       : a->change_bytes != b->change_bytes ? COMPARE(b->change_bytes, a->change_bytes)
						    : COMPARE(a->process.pid, b->process.pid);
}

static int longest_first(const void *left, const void *right)
{
	const struct memory_stall *a = left, *b = right;

	return stall_total_ns(a) != stall_total_ns(b)
		       ? COMPARE(stall_total_ns(b), stall_total_ns(a))
		       : COMPARE(a->process.pid, b->process.pid);
}

bool memory_use_fit(struct memory_use *use)
{
	if (use->growers.n <= GROWERS_MAX && use->stalls.n <= STALLS_MAX &&
	    use->kills.n <= KILLS_MAX)
		return false;
	list_sort(&use->growers, most_suspect_first);
	use->growers.n = MIN(use->growers.n, GROWERS_MAX);
	list_sort(&use->stalls, longest_first);
	for (; use->stalls.n > STALLS_MAX; use->stalls.n--)
		use->stalls_rest_ns += stall_total_ns(&use->stalls.v[use->stalls.n - 1]);
	if (use->kills.n > KILLS_MAX) {
		size_t older = use->kills.n - KILLS_MAX;

		memmove(use->kills.v, use->kills.v + older, KILLS_MAX * sizeof(*use->kills.v));
		use->kills.n = KILLS_MAX;
		use->kills_rest += older;
	}
	return true;
}

static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	struct memory_use *use = &sum->frame.memory_use;

	return use->growers.n + use->stalls.n + use->kills.n > (size_t)4 * STALLS_MAX &&
	       memory_use_fit(use);
}

struct memory_use memory_use_copy(const struct memory_use *use, struct arena *arena)
{
	struct memory_use copy = *use;

	list_detach(arena, &copy.growers);
	list_each(grower, &copy.growers)
		list_detach(arena, &grower->history);
	list_detach(arena, &copy.stalls);
	list_each(stall, &copy.stalls)
		stall->cgroup = arena_strdup(arena, stall->cgroup);
	list_detach(arena, &copy.kills);
	list_each(kill, &copy.kills)
		kill->cgroup = arena_strdup(arena, kill->cgroup);
	list_sort(&copy.growers, most_suspect_first);
	list_sort(&copy.stalls, longest_first);
	return copy;
}

static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	result->memory_use = memory_use_copy(&result->memory_use, arena);
	memory_use_fit(&result->memory_use);
}

const struct section memory_use_section = { .merge = merge, .thin = thin, .finish = finish };
