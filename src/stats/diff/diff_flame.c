#include "stats/diff/diff_flame.h"

#include "base/text.h"

/* Of a function's change, a box must have this much to be marked. Less may be chance. */
#define PART_MIN 0.1

#define RENAMED "(either name)"

static struct stacks sampled_in(const struct frame_sum *sum)
{
	return stacks_of_kind(&sum->frame.stacks, STACKS_OF_CPU);
}

/* The names of the tasks that a side has stacks of. */
static struct map names_of(const profile_list *runs)
{
	struct map names = MAP_OF(uint64_t, bool);

	list_each(run, runs)
		list_each(row, &run->stacks.frame.stacks.of[STACKS_OF_CPU].rows)
			map_get(&names, &(uint64_t){ text_hash(row->comm) });
	return names;
}

static bool has_lone_name(const profile_list *runs, const struct map *others)
{
	list_each(run, runs)
		list_each(row, &run->stacks.frame.stacks.of[STACKS_OF_CPU].rows)
			if (!map_find(others, &(uint64_t){ text_hash(row->comm) }))
				return true;
	return false;
}

/* Tasks whose names are not among `shared` get one box, unless that is NULL. */
static void add_run(struct diff_flame *flame, int side, const struct profile *profile, double scale,
		    const struct map *shared)
{
	struct arena arena = { 0 };
	struct stacks stacks = sampled_in(&profile->stacks);

	list_detach(&arena, &stacks.rows);
	list_each(row, &stacks.rows) {
		row->weight.count = (uint64_t)fmin(round((double)row->weight.count * scale), 1e15);
		if (shared && !map_find(shared, &(uint64_t){ text_hash(row->comm) }))
			text_copy(row->comm, COMM_SIZE, RENAMED);
	}
	stacks_recount(&stacks);

	struct frame part = { .stacks = stack_sets_of(&stacks) };

	frame_merge(&flame->sides[side], &part);
	frame_merge(&flame->both, &part);
	frame_sum_thin(&flame->sides[side], &(struct thinning){ .latest = &part });
	frame_sum_thin(&flame->both, &(struct thinning){ .latest = &part });
	arena_free(&arena);
}

/* If each side has a name of its own, one program may have been renamed. It stays one tower. */
static void add_runs(struct diff_flame *flame, const struct diff *diff)
{
	struct map names[SIDES] = { names_of(&diff->sides[SIDE_A]),
				    names_of(&diff->sides[SIDE_B]) };
	bool renamed = has_lone_name(&diff->sides[SIDE_A], &names[SIDE_B]) &&
		       has_lone_name(&diff->sides[SIDE_B], &names[SIDE_A]);

	for (int side = 0; side < SIDES; side++)
		list_each(profile, &diff->sides[side])
			add_run(flame, side, profile,
				diff_scale(diff, profile->covered[DIFF_FUNCTION]) /
					(double)diff->sides[side].n,
				renamed ? &names[!side] : NULL);
	for (int side = 0; side < SIDES; side++)
		map_clear(&names[side]);
}

static void measure_side(struct diff_flame *flame, int side, const struct map *places,
			 bool reversed)
{
	struct arena arena = { 0 };
	struct stacks stacks = sampled_in(&flame->sides[side]);
	struct flame own = flame_build(&stacks, reversed, &arena);

	list_each(node, &own.nodes) {
		const size_t *place = map_find(places, &node->path);

		if (place) {
			flame->changes[*place].total[side] = (double)node->total / 1e6;
			flame->changes[*place].own[side] = (double)node->own / 1e6;
		}
	}
	arena_free(&arena);
}

/*
 * Only functions have been tested, by their own time, which a reversed graph has in its first line.
 */
static void mark(struct diff_flame *flame, const struct diff *diff, bool reversed)
{
	struct map real_changes = MAP_OF(uint64_t, double);

	list_each(row, &diff->rows)
		if (row->real && row->kind == DIFF_FUNCTION)
			*(double *)map_get(&real_changes,
					   &(uint64_t){ profile_key(row->name, row->kernel) }) =
				row->b - row->a;
	for (size_t i = flame->flame.nodes.n - 1; i > 0; i--) {
		const struct flame_node *node = &flame->flame.nodes.v[i];
		struct flame_change *change = &flame->changes[i];
		const double *times = reversed ? change->total : change->own;
		const double *whole = map_find(
			&real_changes,
			&(uint64_t){ profile_key(node->name, node->kind == FLAME_KERNEL) });

		if (whole && node->function && (!reversed || node->depth == 1) &&
		    (times[SIDE_B] - times[SIDE_A]) / *whole >= PART_MIN)
			change->sign = *whole > 0 ? 1 : -1;
		flame->changes[node->parent].below |= change->sign || change->below;
	}
	map_clear(&real_changes);
}

bool diff_flame_make(struct diff_flame *flame, const struct diff *diff, bool reversed)
{
	struct map places = MAP_OF(uint64_t, size_t);

	*flame = (struct diff_flame){ 0 };
	for (int side = 0; side < SIDES; side++)
		list_each(profile, &diff->sides[side])
			if (!sampled_in(&profile->stacks).counts.all.count)
				return false;
	add_runs(flame, diff);

	struct stacks both = sampled_in(&flame->both);

	flame->flame = flame_build(&both, reversed, &flame->arena);
	flame->changes = arena_alloc(&flame->arena, flame->flame.nodes.n * sizeof(*flame->changes));
	for (size_t i = 0; i < flame->flame.nodes.n; i++)
		*(size_t *)map_get(&places, &flame->flame.nodes.v[i].path) = i;
	for (int side = 0; side < SIDES; side++)
		measure_side(flame, side, &places, reversed);
	map_clear(&places);
	mark(flame, diff, reversed);
	if (!flame->flame.nodes.v->total)
		diff_flame_free(flame);
	return flame->changes;
}

void diff_flame_free(struct diff_flame *flame)
{
	for (int side = 0; side < SIDES; side++)
		frame_sum_clear(&flame->sides[side]);
	frame_sum_clear(&flame->both);
	arena_free(&flame->arena);
	*flame = (struct diff_flame){ 0 };
}
