#include "stats/command/critical_path.h"

#include "base/map.h"

static int earliest_first(const void *left, const void *right)
{
	const struct lifetime *a = ((const struct charted_process *)left)->life,
			      *b = ((const struct charted_process *)right)->life;

	return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
					  : COMPARE(b->end_ns, a->end_ns);
}

/* A pid can be used again, so a parent is the one that began last with it. */
static void find_parents(process_chart *chart)
{
	struct map places = MAP_OF(int, int);

	list_each(process, chart) {
		const int *parent = map_find(&places, &process->life->ppid);

		process->parent = parent ? *parent : NONE;
		*(int *)map_get(&places, &process->life->pid) = (int)(process - chart->v);
	}
	map_clear(&places);
}

static void mark_children(process_chart *chart, int parent)
{
	for (int64_t until = chart->v[parent].life->end_ns;;) {
		struct charted_process *last = NULL;

		list_each(child, chart)
			if (child->parent == parent && !child->is_critical &&
			    child->life->end_ns <= until &&
			    (!last || child->life->end_ns > last->life->end_ns))
				last = child;
		if (!last)
			return;
		last->is_critical = true;
		until = last->life->start_ns;
	}
}

process_chart process_chart_of(const struct lifetimes *lifetimes, struct arena *arena)
{
	struct charted_process *root = NULL;
	process_chart chart = { 0 };

	list_each(life, &lifetimes->rows)
		if (life->start_ns >= 0 && life->end_ns >= life->start_ns)
			list_add(arena, &chart)->life = life;
	list_sort(&chart, earliest_first);
	find_parents(&chart);
	list_each(process, &chart)
		if (!root || process->life->end_ns - process->life->start_ns >
				     root->life->end_ns - root->life->start_ns)
			root = process;
	if (root)
		root->is_critical = true;
	/* A parent comes before its children. */
	list_each(process, &chart)
		if (process->is_critical)
			mark_children(&chart, (int)(process - chart.v));
	return chart;
}
