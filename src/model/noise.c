#include "model/noise.h"

#include "model/section.h"

/* What one frame holds. */
#define ROWS_MAX 12288 /* shared evenly among the CPUs, beside their rows of others */
#define CPU_ROWS_MAX 128
#define SPARED_MAX 4
#define FOLLOWED_ROWS_MAX 1024
#define OTHER_VICTIM_ROWS_MAX 128
#define WORST_MAX 16 /* of followed victims, and as many of the others; and each CPU has one */

#define SUM_TIMES 8

const char *const noise_kind_names[NOISE_KINDS + 1] = {
	[NOISE_IRQ] = "irq",   [NOISE_TIMER] = "timer",	    [NOISE_IPI] = "ipi",
	[NOISE_NMI] = "nmi",   [NOISE_SOFTIRQ] = "softirq", [NOISE_WORK] = "work",
	[NOISE_TASK] = "task", [NOISE_STEAL] = "steal",
};

struct bucket noise_octave(int octave)
{
	return (struct bucket){ .low = octave ? UINT64_C(64) << octave : 0,
				.high = (UINT64_C(128) << octave) - 1 };
}

int noise_octave_of(uint64_t ns)
{
	return ns < 128 ? 0 : MIN(57 - __builtin_clzll(ns), NOISE_OCTAVES - 1);
}

/* Its name changed in Linux 6.7 and 6.9. */
bool noise_is_tick(const struct noise_cause *cause)
{
	return !strcmp(cause->name, "tick_nohz_handler") ||
	       !strcmp(cause->name, "tick_nohz_highres_handler") ||
	       !strcmp(cause->name, "tick_sched_timer");
}

uint64_t noise_cause_key(const struct noise_cause *cause)
{
	return text_hash(cause->name) * 31 +
	       key_pair(cause->irq, (cause->kind * 16 + cause->reason) * 2 + cause->own);
}

/* A victim with no id is all the tasks of its name. */
static uint64_t victim_key(const struct thread *victim)
{
	return victim->tid == NONE ? text_hash(victim->comm) : key_pair(victim->pid, victim->tid);
}

static uint64_t owner_key(const struct noise_row *row)
{
	return row->cpu != NONE ? (uint64_t)row->cpu : victim_key(&row->victim);
}

void noise_row_add(struct noise_row *sum, const struct noise_row *part)
{
	if (sum->cause.pid != part->cause.pid)
		sum->cause.pid = NONE;
	if (sum->cause.tid != part->cause.tid)
		sum->cause.tid = NONE;
	sum->followed |= part->followed;
	sum->count = count_sum(sum->count, part->count);
	sum->ns += part->ns;
	sum->idle_ns += part->idle_ns;
	if (sum->max_ns == UNKNOWN || (part->max_ns != UNKNOWN && part->max_ns > sum->max_ns))
		sum->max_ns = part->max_ns;
	for (int octave = 0; octave < NOISE_OCTAVES; octave++)
		sum->octaves[octave] += part->octaves[octave];
}

void noise_count(struct frame_sum *sum, const struct noise_row *row)
{
	bool by_cpu = row->cpu != NONE, is_new;
	noise_list *list = by_cpu ? &sum->frame.noise.rows : &sum->frame.noise.victims;
	struct row_key key = ROW_KEY(by_cpu ? "noise" : "noise_victims", owner_key(row),
				     noise_cause_key(&row->cause));
	struct noise_row *total = sum_row(sum, list, key, &is_new);

	if (is_new) {
		*total = *row;
		total->cause.name = arena_strdup(&sum->arena, row->cause.name);
	} else {
		noise_row_add(total, row);
		total->victim = row->victim;
	}
}

static void own_steps(struct disturbance *disturbance, struct arena *arena)
{
	list_detach(arena, &disturbance->steps);
	list_each(step, &disturbance->steps)
		step->cause.name = arena_strdup(arena, step->cause.name);
}

/* One that lasts over the end of a frame is in the next one too, and has grown. */
void noise_count_disturbance(struct frame_sum *sum, const struct disturbance *disturbance)
{
	struct row_key key =
		ROW_KEY("noise_worst", (uint64_t)disturbance->cpu, (uint64_t)disturbance->start_ns);
	bool is_new;
	struct disturbance *kept = sum_row(sum, &sum->frame.noise.worst, key, &is_new);

	if (is_new || disturbance->ns > kept->ns) {
		*kept = *disturbance;
		own_steps(kept, &sum->arena);
	}
}

static void merge(struct frame_sum *sum, const struct frame *frame)
{
	const struct noise *part = &frame->noise;
	struct noise *total = &sum->frame.noise;

	if (!part->known)
		return;
	total->known = true;
	total->narrowed = part->narrowed;
	total->rest_ns += part->rest_ns;
	total->victims_rest_ns += part->victims_rest_ns;
	total->unseen += part->unseen;
	total->unfollowed += part->unfollowed;
	sum_expect(sum, &total->rows, part->rows.n);
	list_each(row, &part->rows)
		noise_count(sum, row);
	list_each(row, &part->victims)
		noise_count(sum, row);
	list_each(disturbance, &part->worst)
		noise_count_disturbance(sum, disturbance);
}

int noise_heaviest_first(const void *left, const void *right)
{
	const struct noise_row *a = left, *b = right;

	if (a->ns != b->ns)
		return COMPARE(b->ns, a->ns);
	if (a->cpu != b->cpu || a->victim.tid != b->victim.tid)
		return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu)
					: COMPARE(a->victim.tid, b->victim.tid);
	return strcmp(a->cause.name, b->cause.name);
}

int noise_longest_first(const void *left, const void *right)
{
	const struct disturbance *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->start_ns, b->start_ns);
}

/*
 * A CPU's or a victim's lightest rows become one for each kind, so that its counts by kind stay
 * whole. They share `all` rows, but each may have `least`. A few of our own, and steal, stay.
 */
static bool fold_rows(noise_list *rows, size_t times, size_t all, size_t least)
{
	struct map had = MAP_OF(uint64_t, size_t[2]);
	bool folded = false;

	list_each(row, rows)
		map_get(&had, &(uint64_t){ owner_key(row) });

	size_t most = times * CLAMP(all / MAX(had.count, 1), least, CPU_ROWS_MAX);

	list_each(row, rows) {
		size_t *counts = map_get(&had, &(uint64_t){ owner_key(row) });

		if (!strcmp(row->cause.name, OTHER_CAUSES) || ++counts[0] <= most ||
		    ((row->cause.own || row->cause.kind == NOISE_STEAL) &&
		     ++counts[1] <= SPARED_MAX))
			continue;
		row->cause = NOISE_CAUSE(row->cause.kind, OTHER_CAUSES);
		folded = true;
	}
	map_clear(&had);
	return folded;
}

struct victim_tally {
	uint64_t ns;
	size_t rows;
	bool followed, kept;
};

static int worst_hit_first(const void *left, const void *right)
{
	const struct victim_tally *a = *(void *const *)left, *b = *(void *const *)right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a, b);
}

/* Marks the victims that keep their rows: the worst hit, each with all of its rows or with none. */
static struct map choose_victims(const noise_list *victims, size_t followed_rows, size_t other_rows)
{
	struct map tallies = MAP_OF(uint64_t, struct victim_tally);
	LIST(void *) order = { 0 };
	size_t cursor = 0, used[2] = { 0 };

	list_each(row, victims) {
		struct victim_tally *tally =
			map_get(&tallies, &(uint64_t){ victim_key(&row->victim) });

		tally->ns += row->ns;
		tally->rows++;
		tally->followed |= row->followed;
	}
	for (void *tally; (tally = map_next(&tallies, &cursor));)
		*list_add(NULL, &order) = tally;
	list_sort(&order, worst_hit_first);
	list_each(each, &order) {
		struct victim_tally *tally = *each;

		tally->kept =
			used[tally->followed] < (tally->followed ? followed_rows : other_rows);
		used[tally->followed] += tally->rows;
	}
	free(order.v);
	return tallies;
}

/* With `by_name`, a victim that is followed and has no room gives up its ids and not its rows. */
static bool cut_victims(struct noise *noise, size_t times, bool by_name)
{
	struct map tallies =
		choose_victims(&noise->victims, times * FOLLOWED_ROWS_MAX * (by_name ? 1 : 2),
			       times * OTHER_VICTIM_ROWS_MAX);
	size_t kept = 0;
	bool changed = false;

	list_each(row, &noise->victims) {
		const struct victim_tally *tally =
			map_find(&tallies, &(uint64_t){ victim_key(&row->victim) });

		if (tally->kept) {
			noise->victims.v[kept++] = *row;
		} else if (by_name && tally->followed) {
			changed |= row->victim.tid != NONE;
			row->victim.pid = row->victim.tid = NONE;
			noise->victims.v[kept++] = *row;
		} else {
			noise->victims_rest_ns += row->ns;
			changed = true;
		}
	}
	noise->victims.n = kept;
	map_clear(&tallies);
	return changed;
}

static bool cut_worst(disturbance_list *worst, size_t times)
{
	struct map has_one = MAP_OF(int, bool);
	size_t before = worst->n, rank[2] = { 0 };

	worst->n = 0;
	for (size_t i = 0; i < before; i++) {
		bool *had = map_get(&has_one, &worst->v[i].cpu);

		if (rank[worst->v[i].followed]++ < times * WORST_MAX || !*had)
			worst->v[worst->n++] = worst->v[i];
		*had = true;
	}
	map_clear(&has_one);
	return worst->n < before;
}

/* Rows that have become the same are summed. */
static void sum_again(struct frame_sum *sum)
{
	struct frame_sum fewer = { 0 };

	merge(&fewer, &sum->frame);
	sum->frame.noise = noise_copy(&fewer.frame.noise, &sum->arena);
	arena_free(&fewer.arena);
	map_clear(&fewer.places);
}

bool noise_fit(struct frame_sum *sum, size_t times)
{
	struct noise *noise = &sum->frame.noise;
	struct arena scratch = { 0 };
	struct noise fitted = noise_copy(noise, &scratch); /* as sorting moves rows */
	bool merges = fold_rows(&fitted.rows, times, ROWS_MAX, 1);

	merges |= fold_rows(&fitted.victims, times, 0, CPU_ROWS_MAX);
	merges |= cut_victims(&fitted, times, true);

	bool changed = cut_worst(&fitted.worst, times) || merges;

	if (changed) {
		*noise = fitted;
		sum_again(sum);
		cut_victims(noise, times, false);
	}
	arena_free(&scratch);
	return changed;
}

/* Not at each merge: a sum gets new disturbances all the time, and rebuilding it costs. */
static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	const struct noise *noise = &sum->frame.noise;
	size_t cpus = MAX(thinning->latest->noise.worst.n, thinning->latest->cpus.n);

	return (noise->rows.n >
			(size_t)(SUM_TIMES + 1) * MIN(ROWS_MAX, CPU_ROWS_MAX * (cpus + 1)) ||
		noise->victims.n > (size_t)3 * SUM_TIMES * FOLLOWED_ROWS_MAX ||
		noise->worst.n > (size_t)4 * SUM_TIMES * WORST_MAX + 4 * cpus) &&
	       noise_fit(sum, SUM_TIMES);
}

static void own_rows(noise_list *rows, struct arena *arena)
{
	list_detach(arena, rows);
	list_each(row, rows)
		row->cause.name = arena_strdup(arena, row->cause.name);
	list_sort(rows, noise_heaviest_first);
}

struct noise noise_copy(const struct noise *noise, struct arena *arena)
{
	struct noise copy = *noise;

	own_rows(&copy.rows, arena);
	own_rows(&copy.victims, arena);
	list_detach(arena, &copy.worst);
	list_each(disturbance, &copy.worst)
		own_steps(disturbance, arena);
	list_sort(&copy.worst, noise_longest_first);
	return copy;
}

static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	result->noise = noise_copy(&result->noise, arena);
}

const struct section noise_section = { .merge = merge, .thin = thin, .finish = finish };
