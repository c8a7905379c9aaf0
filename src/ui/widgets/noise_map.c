#include "ui/widgets/noise_map.h"

#include "base/cpuset.h"
#include "model/names.h"
#include "report/findings/noise.h"
#include "ui/widgets/graph.h"

#define PEAK_WIDTH 15 /* " cpu1023 12.3%" */
#define TITLE_STEP 8

int noise_map_cpu(const struct noise_map *map, const struct noise_picture *picture, int cell)
{
	const struct cpu_noise *worst = NULL;

	for (int i = cell * map->span;
	     cell >= 0 && i < MIN((cell + 1) * map->span, (int)picture->cpus.n); i++)
		if (!worst || picture->cpus.v[i].ns > worst->ns)
			worst = &picture->cpus.v[i];
	return worst ? worst->cpu : NONE;
}

int noise_map_cell(const struct noise_map *map, const struct noise_picture *picture, int cpu)
{
	list_each(each, &picture->cpus)
		if (each->cpu == cpu)
			return (int)(each - picture->cpus.v) / MAX(map->span, 1);
	return NONE;
}

static void draw_titles(const struct noise_map *map, const struct noise_picture *picture,
			struct pen pen)
{
	pen_printf(&pen, ROLE_HEADING, map->span > 1 ? " worst of each %d CPUs" : " CPU",
		   map->span);
	for (int cell = 0; cell < map->cells.width; cell += TITLE_STEP) {
		pen_fill(&pen, ROLE_HEADING, map->cells.x + cell);
		if (pen.x == map->cells.x + cell)
			pen_printf(&pen, ROLE_HEADING, "%d",
				   picture->cpus.v[(size_t)cell * (size_t)map->span].cpu);
	}
	pen_fill(&pen, ROLE_HEADING, map->cells.x + map->cells.width);
	pen_text(&pen, ROLE_HEADING, " MOST ON");
	pen_fill(&pen, ROLE_HEADING, pen.end);
}

/* `ns` is by CPU. Shades go by the root of the share of `most`, so that the small still shows. */
static void draw_strip(const struct noise_map *map, const struct noise_picture *picture,
		       struct pen pen, const char *label, const uint64_t *ns, uint64_t most)
{
	int selected = noise_map_cell(map, picture, picture->subject.cpu);
	int peak = picture->cpus.v->cpu;
	char fitted[CELL_SIZE];

	text_fit_marked(fitted, sizeof(fitted), label, map->cells.x - pen.x - 2);
	pen_printf(&pen, ROLE_PLAIN, " %s", fitted);
	pen_fill(&pen, ROLE_PLAIN, map->cells.x);
	for (int cell = 0; cell < map->cells.width; cell++) {
		uint64_t worst = 0;

		for (int i = cell * map->span;
		     i < MIN((cell + 1) * map->span, (int)picture->cpus.n); i++) {
			int cpu = picture->cpus.v[i].cpu;

			worst = MAX(worst, ns[cpu]);
			peak = ns[cpu] > ns[peak] ? cpu : peak;
		}

		double level = sqrt((double)worst / (double)MAX(most, 1));

		pen_text(&pen,
			 cell == selected ? ROLE_SELECTED
			 : !worst	  ? ROLE_FAINT
			 : level > 0.75	  ? ROLE_HOT
			 : level > 0.4	  ? ROLE_WARM
					  : ROLE_COOL,
			 glyph_shade(fmin(level, 1)));
	}
	pen_printf(&pen, ROLE_PLAIN, " cpu%d %s%%", peak,
		   noise_percent(noise_share(picture, ns[peak])).s);
}

static struct line label_of(struct noise_cause cause)
{
	struct line line = { "" };

	cause.pid = cause.tid = cause.irq = NONE;
	say(line, "%s %s", name_in(noise_kind_names, cause.kind),
	    cause.own && cause.kind != NOISE_TASK ? "(our sampling)"
	    : noise_is_tick(&cause)		  ? "(tick)"
						  : noise_cause_in_words(&cause).s);
	return line;
}

void noise_map_draw(struct noise_map *map, const struct noise_picture *picture, struct box box,
		    struct arena *arena)
{
	int label_width = CLAMP(box.width / 4 + 4, 12, 32);
	uint64_t *ns = arena_alloc(arena, CPU_LIMIT * sizeof(*ns)), most = 0;
	count_list drawn = { 0 };

	map->cells = (struct box){ .y = box.y, .x = box.x + label_width };
	if (!picture->cpus.n)
		return;
	map->span = howmany((int)picture->cpus.n, MAX(box.width - label_width - PEAK_WIDTH, 1));
	map->cells.width = howmany((int)picture->cpus.n, map->span);
	map->cells.height = box.height;
	draw_titles(map, picture, box_line(&box));
	list_each(cpu, &picture->cpus) {
		ns[cpu->cpu] = cpu->ns;
		most = MAX(most, cpu->ns);
	}
	draw_strip(map, picture, box_line(&box), "all causes", ns, most);
	for (size_t i = 0; i < picture->by_cpu.n && box.height; i++) {
		const struct noise_cause *cause = &picture->by_cpu.v[i].cause;
		uint64_t key = noise_cause_key(cause);
		bool known = false;

		list_each(each, &drawn)
			known |= *each == key;
		if (known)
			continue;
		*list_add(arena, &drawn) = key;
		memset(ns, 0, CPU_LIMIT * sizeof(*ns));
		list_each(row, &picture->by_cpu)
			if (row->cause.kind == cause->kind && noise_cause_key(&row->cause) == key)
				ns[row->cpu] += row->ns;
		draw_strip(map, picture, box_line(&box), label_of(*cause).s, ns, most);
	}
}
