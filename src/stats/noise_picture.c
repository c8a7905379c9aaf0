#include "stats/noise_picture.h"

#include "base/cpuset.h"
#include "base/map.h"

static int worst_hit_first(const void *left, const void *right)
{
	const struct victim_noise *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->victim.tid, b->victim.tid);
}

/* Returns each CPU's place in the picture plus 1, by its number. */
static const size_t *take_cpus(struct noise_picture *picture, const struct noise *noise,
			       struct arena *arena)
{
	const struct frame *frame = picture->frame;
	size_t *places = arena_alloc(arena, CPU_LIMIT * sizeof(*places));
	struct cpuset chosen;
	bool all = !frame->settings.cpus ||
		   !cpuset_parse(&chosen, frame->settings.cpus, &(struct error){ 0 });

	list_each(cpu, &frame->cpus) {
		if (cpu->cpu != picture->subject.cpu &&
		    (!cpu->online || !(all || cpuset_has(&chosen, cpu->cpu))))
			continue;
		list_add(arena, &picture->cpus)->cpu = cpu->cpu;
		places[cpu->cpu] = picture->cpus.n;
	}
	list_each(row, &noise->rows) {
		if (!places[row->cpu] || !picture->cpus.v)
			continue;

		struct cpu_noise *cpu = &picture->cpus.v[places[row->cpu] - 1];

		cpu->ns += row->ns;
		cpu->idle_ns += row->idle_ns;
		if (row->cause.kind != NONE)
			cpu->by_kind[row->cause.kind] += row->ns;
		*list_add(arena, &picture->by_cpu) = *row;
	}
	list_sort(&picture->by_cpu, noise_heaviest_first);
	list_each(cpu, &picture->cpus)
		if (picture->subject.cpu != NONE
			    ? cpu->cpu == picture->subject.cpu
			    : !picture->worst_cpu || cpu->ns > picture->worst_cpu->ns)
			picture->worst_cpu = cpu;
	return places;
}

static void take_victims(struct noise_picture *picture, const struct noise *noise,
			 struct arena *arena)
{
	struct map places = MAP_OF(uint64_t[2], size_t);

	list_each(row, &noise->victims) {
		uint64_t key[] = { (uint64_t)row->victim.tid,
				   row->victim.tid == NONE ? text_hash(row->victim.comm) : 0 };
		size_t *place = map_get(&places, key);

		if (!*place || !picture->victims.v) {
			*list_add(arena, &picture->victims) =
				(struct victim_noise){ .victim = row->victim, .heaviest = row };
			*place = picture->victims.n;
		}

		struct victim_noise *victim = &picture->victims.v[*place - 1];

		victim->ns += row->ns;
		victim->max_ns = MAX(victim->max_ns, row->max_ns == UNKNOWN ? 0 : row->max_ns);
		if (row->ns > victim->heaviest->ns)
			victim->heaviest = row;
	}
	list_sort(&picture->victims, worst_hit_first);
	map_clear(&places);
}

static bool is_meant(const struct noise_picture *picture, const struct thread *victim)
{
	return (picture->subject.pid == NONE && picture->subject.tid == NONE) ||
	       subject_has_thread(picture->subject, victim);
}

static void sum_by_cause(struct noise_picture *picture, const struct noise *noise,
			 struct arena *arena)
{
	struct map places = MAP_OF(uint64_t, size_t);
	bool all_followed = true;

	list_each(row, &noise->victims) {
		if (!is_meant(picture, &row->victim))
			continue;

		size_t *place = map_get(&places, &(uint64_t){ noise_cause_key(&row->cause) });

		all_followed &= row->followed;
		if (*place && picture->rows.v) {
			noise_row_add(&picture->rows.v[*place - 1], row);
		} else {
			*list_add(arena, &picture->rows) = *row;
			*place = picture->rows.n;
		}
	}
	picture->may_lack =
		noise->victims_rest_ns && (noise->narrowed || !all_followed || !picture->rows.n);
	list_sort(&picture->rows, noise_heaviest_first);
	map_clear(&places);
}

struct noise_picture *noise_picture_of(const struct frame *frame, struct subject subject,
				       const struct task_filter *filter, struct arena *arena)
{
	struct noise_picture *picture = arena_alloc(arena, sizeof(*picture));
	bool of_one = subject.pid != NONE || subject.tid != NONE;
	struct noise noise = filter && !of_one ? filter_noise(filter, frame, arena) : frame->noise;

	picture->frame = frame;
	picture->subject = subject;
	picture->of_tasks = of_one || (noise.narrowed && subject.cpu == NONE);

	const size_t *places = take_cpus(picture, &noise, arena);

	take_victims(picture, &noise, arena);
	if (picture->of_tasks)
		sum_by_cause(picture, &noise, arena);
	list_each(row, &picture->by_cpu)
		if (!picture->of_tasks && (subject.cpu == NONE || row->cpu == subject.cpu))
			*list_add(arena, &picture->rows) = *row;
	list_each(row, &picture->rows)
		picture->ns += row->ns;
	list_each(each, &noise.worst)
		if (picture->of_tasks	  ? is_meant(picture, &each->victim)
		    : subject.cpu == NONE ? places[each->cpu] != 0
					  : each->cpu == subject.cpu)
			*list_add(arena, &picture->worst) = *each;
	list_sort(&picture->worst, noise_longest_first);
	return picture;
}

/* Not every kernel names the function at both ends. Where it is unknown, the cause has its reason.
 */
bool noise_was_sent_by(const struct noise_cause *cause, int cpu, const struct sender *sender)
{
	return cause->kind == NOISE_IPI && (cpu == NONE || sender->to == cpu) &&
	       (cause->reason == NONE ||
		(sender->reason == cause->reason &&
		 (!sender->function || !strcmp(cause->name, reason_names[cause->reason]) ||
		  !strcmp(cause->name, sender->function))));
}

const struct sender *noise_sender_of(const struct frame *frame, const struct noise_cause *cause,
				     int cpu)
{
	const struct sender *heaviest = NULL;

	list_each(sender, &frame->ipi.senders)
		if (noise_was_sent_by(cause, cpu, sender) &&
		    (!heaviest || sender->count > heaviest->count))
			heaviest = sender;
	return heaviest;
}
