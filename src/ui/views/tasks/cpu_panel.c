#include "ui/views/tasks/cpu_panel.h"

#include "base/cpuset.h"
#include "ui/widgets/graph.h"

#define FIGURES_WIDTH 27
#define IPI_WIDTH 28
#define ROW_WIDTH_MIN 78
#define SHORT_WIDTH_MIN 19

/* A whole row: the bar, the shares and their margin, and where there is room the IPIs. */
static void draw_cpu(struct pen pen, const struct frame *frame, const struct cpu *cpu, int bar,
		     bool ipis, bool isolated)
{
	struct split split = shares_split(&cpu->pct);
	const struct ipi_counts *ipi = &cpu->ipi.all;
	int bar_end = pen.x + 6 + bar;

	pen_printf(&pen, ROLE_PLAIN, "%4s%c ", cpu->cpu == NONE ? "all" : brief_id(cpu->cpu).s,
		   isolated ? 'i' : ' ');
	if (cpu->pct.known) {
		pen_bar(&pen, &cpu->pct, bar);
	} else {
		struct pen within = { pen.theme, pen.y, pen.x, MIN(bar_end, pen.end) };

		pen_text(&within, ROLE_FAINT, unsampled_in_words(cpu->unsampled));
		pen.x = within.x;
	}
	pen_fill(&pen, ROLE_PLAIN, bar_end);
	for (int i = 0; i < SPLIT_COUNT; i++)
		pen_printf(&pen, cpu->margin > 10 ? ROLE_FAINT : ROLE_PLAIN, " %5s",
			   brief_percent(split.pct[i]).s);
	pen_printf(&pen, ROLE_FAINT, " %5s", brief_percent(cpu->margin).s);
	pen_text(&pen, ROLE_WARNING, cpu->verdict == VERDICT_DISAGREE ? " ! " : "   ");
	if (ipis)
		pen_printf(&pen, ROLE_PLAIN, "%10s %8s %8s",
			   brief_count(frame_rate(frame, ipi->raise)).s,
			   brief_count(frame_rate(frame, ipi->entry)).s,
			   brief_count(frame_rate(frame, ipi->exit)).s);
}

/* A bar and the busy share alone. */
static void draw_short(struct pen pen, const struct cpu *cpu, bool isolated)
{
	int bar = pen.end - pen.x - 11;

	pen_printf(&pen, ROLE_PLAIN, "%4d%c", cpu->cpu, isolated ? 'i' : ' ');
	if (!cpu->pct.known) {
		pen_printf(&pen, ROLE_FAINT, " %s", unsampled_in_words(cpu->unsampled));
		return;
	}
	pen_text(&pen, ROLE_FAINT, "[");
	pen_bar(&pen, &cpu->pct, bar);
	pen_printf(&pen, ROLE_PLAIN, "%3.0f", shares_busy(&cpu->pct));
	pen_text(&pen, ROLE_FAINT, "]");
	pen_text(&pen, ROLE_WARNING, cpu->verdict == VERDICT_DISAGREE ? "!" : "");
}

static int busiest_first(const void *left, const void *right)
{
	const struct cpu *a = *(const struct cpu *const *)left,
			 *b = *(const struct cpu *const *)right;
	int order = COMPARE(shares_busy(&b->pct), shares_busy(&a->pct));

	return order ? order : a->cpu - b->cpu;
}

/* Where CPUs have no row of their own, one line names those that need a look. */
static void draw_standouts(struct ui *ui, struct pen pen)
{
	LIST(const struct cpu *) sampled = { 0 };
	struct cpuset flagged = { 0 };
	char list[CELL_SIZE];

	list_each(cpu, &ui->frame.cpus) {
		if (cpu->pct.known)
			*list_add(&ui->scratch, &sampled) = cpu;
		if (cpu->verdict == VERDICT_DISAGREE)
			cpuset_add(&flagged, cpu->cpu);
	}
	list_sort(&sampled, busiest_first);
	if (cpuset_count(&flagged)) {
		cpuset_format(&flagged, list, sizeof(list));
		pen_printf(&pen, ROLE_WARNING, " flagged: %.*s%s ", pen.end / 3, list,
			   (int)strlen(list) > pen.end / 3 ? ".." : "");
	}
	pen_text(&pen, ROLE_FAINT, sampled.n ? " busiest:" : "");
	for (size_t i = 0; i < MIN(sampled.n, 8) && pen.x + 14 < pen.end; i++)
		pen_printf(&pen, ROLE_PLAIN, " cpu%d %.0f%% ", sampled.v[i]->cpu,
			   shares_busy(&sampled.v[i]->pct));
}

/* A power of two from 8 to 256, so that each line starts at a round number. */
static int cells_across(int width)
{
	return 8 << (int)CLAMP(log2((width - 7) / 8.0), 0, 5);
}

/* Each cell shows the busiest of its CPUs, and a flagged one before that. */
static void draw_grid(struct box *box, int lines, const struct frame *frame)
{
	int count = (int)frame->cpus.n, across = cells_across(box->width);
	int group = howmany(count, across * MAX(lines, 1));

	for (int first = 0; first < count && lines > 0;) {
		struct pen pen = box_line(box);

		pen_printf(&pen, ROLE_PLAIN, "%4d  ", frame->cpus.v[first].cpu);
		for (int cell = 0; cell < across && first < count; cell++, first += group) {
			double busy = NAN, kernel = 0;
			bool flagged = false;

			for (int i = first; i < MIN(first + group, count); i++) {
				const struct cpu *cpu = &frame->cpus.v[i];

				busy = fmax(busy, shares_busy(&cpu->pct));
				kernel = fmax(kernel, shares_split(&cpu->pct).pct[SPLIT_KERNEL]);
				flagged |= cpu->verdict == VERDICT_DISAGREE;
			}
			if (flagged || isnan(busy))
				pen_text(&pen, flagged ? ROLE_WARNING : ROLE_FAINT,
					 flagged ? "!" : "-");
			else
				pen_text(&pen, kernel > busy / 2 ? ROLE_KERNEL : ROLE_USER,
					 glyph_level(fmax(busy / 100, 0.1)));
		}
		if (group > 1 && first <= across * group)
			pen_printf(&pen, ROLE_FAINT, " %d a cell", group);
	}
}

static bool is_isolated(const struct header *header, size_t place, int cpu)
{
	return place < header->cpus.n && header->cpus.v[place].cpu == cpu &&
	       header->cpus.v[place].isolated;
}

/* Above the bars is what their least obvious marks mean, while there are any. */
static const char *legend_of(const struct frame *frame, int bar)
{
	double unseen = 0, irq = 0;

	list_each(cpu, &frame->cpus) {
		unseen = fmax(unseen, cpu->pct.known ? cpu->pct.unseen : 0);
		irq = fmax(irq, cpu->pct.known ? cpu->pct.irq : 0);
	}
	if (fmax(unseen, irq) * bar < 50)
		return "";
	return unseen > irq ? "? = samples lost" : "h = hard irq";
}

static void draw_titles(struct pen pen, const struct frame *frame, int bar, bool ipis)
{
	pen_printf(&pen, ROLE_FAINT, " CPU  %-*.*s  user  kern  idle %*s±   %s", bar, bar,
		   legend_of(frame, bar), 5 - text_width("±"), "",
		   ipis ? "IPI sent/s  taken/s   done/s" : "");
}

/* Takes the richest form that fits: rows, in several columns if need be; short bars; or a grid. */
void cpu_panel_draw(struct ui *ui, struct box *box, int lines)
{
	const struct frame *frame = &ui->frame;
	int count = (int)frame->cpus.n, room = MAX(lines - 2, 0);
	int wide = count <= MIN(room, 4) ? 1 : CLAMP(box->width / ROW_WIDTH_MIN, 1, count);
	bool rows = count <= room * wide;
	int columns = MAX(1, rows ? wide : MIN(box->width / SHORT_WIDTH_MIN, howmany(count, 2)));
	int width = box->width / (rows ? wide : 1);
	bool ipis = width >= 72;
	int bar = MAX(1, width - 7 - FIGURES_WIDTH - (ipis ? IPI_WIDTH : 0));
	struct cpu all = frame_all_cpus(frame);
	struct box titles = box_take(box, 1);

	for (int i = 0; i < (rows ? columns : 1); i++) {
		struct box part = box_take_left(&titles, width);

		draw_titles(box_line(&part), frame, bar, ipis);
	}
	draw_cpu(box_line(box), frame, &all, bar, ipis, false);
	if (!rows && count > (room - 1) * columns) {
		draw_grid(box, room - 1, frame);
	} else {
		struct box area = box_take(box, howmany(count, columns));

		for (size_t next = 0; next < frame->cpus.n;) {
			struct box column = box_take_left(&area, box->width / columns);

			for (; column.height && next < frame->cpus.n; next++) {
				const struct cpu *cpu = &frame->cpus.v[next];
				bool isolated = is_isolated(&ui->header->header, next, cpu->cpu);

				if (rows)
					draw_cpu(box_line(&column), frame, cpu, bar, ipis,
						 isolated);
				else
					draw_short(box_line(&column), cpu, isolated);
			}
		}
	}
	if (!rows && room)
		draw_standouts(ui, box_line(box));
}
