#include "report/noise.h"

#include "model/names.h"
#include "report/histogram.h"

#define SUMMARY_ROWS 8
#define SUMMARY_WORST 3
#define SHEET_WORST 8
#define SHEET_VICTIMS 10
#define ROWS_WITH_SENDERS 2048 /* as each is a search */
#define NARROW 100 /* below this, a disturbance has no milliseconds and its victim no id */

#define CAUSE_CPU_COLUMN 1
#define WORST_CPU_COLUMN 2

static void cell_noise(struct cells *out, const struct noise_picture *picture, uint64_t ns)
{
	cell_text(out, noise_percent(noise_share(picture, ns)).s);
	cell_tone(out, ns ? TONE_PLAIN : TONE_FAINT);
}

struct cpu_sheet {
	const struct noise_picture *picture;
	bool sees_nmis;
};

static void cpu_row(const struct table *table, size_t index, struct cells *out)
{
	const struct cpu_sheet *sheet = table->data;
	const struct noise_picture *picture = sheet->picture;
	const struct cpu_noise *cpu = &picture->cpus.v[index];
	const struct cpu *sampled = frame_cpu(picture->frame, cpu->cpu);

	cell_cpu(out, cpu->cpu);
	cell_noise(out, picture, cpu->ns);
	for (int kind = 0; kind < NOISE_KINDS; kind++) {
		bool blind = kind == NOISE_NMI ? !sheet->sees_nmis
					       : kind == NOISE_STEAL && !sampled->proc_stat.known;

		cell_noise(out, picture,
			   blind && !cpu->by_kind[kind] ? UNKNOWN : cpu->by_kind[kind]);
	}
	cell_noise(out, picture, cpu->idle_ns);
}

struct table noise_report_cpus(const struct noise_picture *picture, const struct header *header,
			       struct arena *arena)
{
	static const struct column columns[] = {
		{ "CPU", 4, 0 },  { "LOST%", 5, 0 }, { "irq", 5, 0 },	  { "timer", 5, 0 },
		{ "ipi", 5, 0 },  { "nmi", 5, 3 },   { "softirq", 7, 1 }, { "work", 5, 1 },
		{ "task", 5, 0 }, { "steal", 5, 2 }, { "IDLE", 5, 4 },
	};
	struct cpu_sheet sheet = { picture,
				   header->features[FEATURE_NOISE_NMI].state == FEATURE_ON };

	return TABLE("CPUs: percent of the time, by kind", columns, picture->cpus.n, cpu_row,
		     picture->frame, arena_copy(arena, &sheet, sizeof(sheet)));
}

/* One character for each power of two, from 128 ns to 32 ms. */
static void cell_octaves(struct cells *out, const struct noise_row *row)
{
	enum { STEPS = 19 };
	static const char levels[] = ".:-=+*#";
	double counts[STEPS] = { 0 }, most = 0;
	char shape[STEPS + 1] = "";

	for (int octave = 0; octave < NOISE_OCTAVES; octave++) {
		double *count = &counts[CLAMP(octave - 1, 0, STEPS - 1)];

		*count += (double)row->octaves[octave];
		most = fmax(most, *count);
	}
	for (int i = 0; i < STEPS; i++)
		shape[i] = (char)(counts[i] > 0 ? levels[(int)(counts[i] * 6 / most)] : ' ');
	cell_add(out, "|%s|", shape);
}

/* What a task suffered has no CPU, and a row of others no function, so who sent those is not known.
 */
static void cell_cause(struct cells *out, const struct frame *frame, const struct noise_row *row,
		       size_t place)
{
	const struct sender *sender =
		row->cpu == NONE || row->cause.reason == NONE || place >= ROWS_WITH_SENDERS
			? NULL
			: noise_sender_of(frame, &row->cause, row->cpu);
	struct line line = noise_cause_in_words(&row->cause);

	if (sender && sender->context == CONTEXT_TASK && sender->comm)
		say(line, ", sent by %s (%s)", sender->comm, brief_id(sender->tid).s);
	else if (sender && sender->context == CONTEXT_OWN)
		say(line, ", sent by sampletop");
	cell_text(out, line.s);
}

static void cause_row(const struct table *table, size_t index, struct cells *out)
{
	const struct noise_picture *picture = table->data;
	const struct noise_row *row = &picture->rows.v[index];

	cell_noise(out, picture, row->ns);
	cell_id(out, row->cpu);
	cell_rate(out, picture->frame, row->count);
	cell_text(out, brief_duration((double)row->ns).s);
	cell_text(out, brief_duration(real(row->max_ns)).s);
	cell_octaves(out, row);
	cell_text(out, name_in(noise_kind_names, row->cause.kind));
	cell_cause(out, picture->frame, row, index);
}

static uint64_t cause_identity(const struct table *table, size_t index)
{
	const struct noise_row *row = &((const struct noise_picture *)table->data)->rows.v[index];

	return (noise_cause_key(&row->cause) * 31 + (uint64_t)row->cpu) * 2 + 1;
}

struct table noise_report_causes(const struct noise_picture *picture)
{
	static const struct column columns[] = {
		{ "LOST%", 5, 0 },   { "CPU", 4, 0 },
		{ "PER SEC", 7, 1 }, { "TOTAL", 6, 2 },
		{ "MAX", 6, 0 },     { "|   1us       1ms   |", -21, 3 },
		{ "KIND", -7, 0 },   { "NAME", -34, 0, .is_answer = true },
	};
	struct table table = TABLE("Causes", columns, picture->rows.n, cause_row, NULL, picture);

	table.identity = cause_identity;
	if (picture->of_tasks || picture->subject.cpu != NONE)
		table.hidden = COLUMN_BIT(CAUSE_CPU_COLUMN);
	return table;
}

static void victim_row(const struct table *table, size_t index, struct cells *out)
{
	const struct noise_picture *picture = table->data;
	const struct victim_noise *victim = &picture->victims.v[index];
	const struct noise_cause *cause = &victim->heaviest->cause;

	cell_noise(out, picture, victim->ns);
	cell_text(out, brief_duration((double)victim->ns).s);
	cell_text(out, brief_duration((double)victim->max_ns).s);
	cell_text(out, noise_thread_in_words(&victim->victim).s);
	cell_add(out, "%s: %s", name_in(noise_kind_names, cause->kind),
		 noise_cause_in_words(cause).s);
}

static uint64_t victim_identity(const struct table *table, size_t index)
{
	const struct noise_picture *picture = table->data;
	const struct thread *victim = &picture->victims.v[index].victim;

	return (text_hash(victim->comm) * 31 + (uint64_t)victim->tid) * 2 + 1;
}

struct table noise_report_victims(const struct noise_picture *picture)
{
	static const struct column columns[] = {
		{ "LOST%", 5, 0 },
		{ "TOTAL", 6, 2 },
		{ "MAX", 6, 1 },
		{ "VICTIM", -22, 0, .is_answer = true },
		{ "MOST OF IT TO", -18, 0, .is_answer = true },
	};
	struct table table = TABLE("Victims, on any CPU", columns, picture->victims.n, victim_row,
				   NULL, picture);

	table.identity = victim_identity;
	return table;
}

struct worst_sheet {
	const struct noise_picture *picture;
	bool wide;
	int chain_width;
};

static void worst_row(const struct table *table, size_t index, struct cells *out)
{
	const struct worst_sheet *sheet = table->data;
	const struct disturbance *disturbance = &sheet->picture->worst.v[index];

	cell_text(out, noise_time_of(disturbance, sheet->picture->frame, sheet->wide).s);
	cell_text(out, brief_duration((double)disturbance->ns).s);
	cell_id(out, disturbance->cpu);
	cell_text(out, sheet->wide ? noise_thread_in_words(&disturbance->victim).s
				   : disturbance->victim.comm);
	cell_text(out, noise_chain(disturbance, sheet->chain_width).s);
}

struct table noise_report_worst(const struct noise_picture *picture, int width, struct arena *arena)
{
	struct worst_sheet sheet = { picture, width >= NARROW, width - 2 };
	struct column columns[] = {
		{ "WHEN", sheet.wide ? -12 : -8, 0 },
		{ "LOST", 6, 0 },
		{ "CPU", 3, 0 },
		{ "VICTIM", -6, 0 },
		{ "WHAT TOOK THE CPU", -12, 0 },
	};
	struct table table =
		TABLE("Worst disturbances", columns, picture->worst.n, worst_row, NULL, NULL);

	list_each(each, &picture->worst) {
		int needs = text_width(sheet.wide ? noise_thread_in_words(&each->victim).s
						  : each->victim.comm);

		columns[WORST_CPU_COLUMN].width =
			MAX(columns[WORST_CPU_COLUMN].width, 3 + (each->cpu > 999));
		columns[WORST_CPU_COLUMN + 1].width =
			MIN(columns[WORST_CPU_COLUMN + 1].width, -needs);
	}
	if (picture->subject.cpu != NONE)
		table.hidden = COLUMN_BIT(WORST_CPU_COLUMN);
	for (size_t i = 0; i < COUNT_OF(columns) - 1; i++)
		sheet.chain_width -= table.hidden & COLUMN_BIT(i) ? 0 : abs(columns[i].width) + 1;
	table.columns = arena_copy(arena, columns, sizeof(columns));
	table.data = arena_copy(arena, &sheet, sizeof(sheet));
	return table;
}

struct table noise_report_histogram(const struct noise_row *row, struct arena *arena)
{
	struct hist hist = { 0 };

	for (int octave = 0; row && octave < NOISE_OCTAVES; octave++) {
		struct bucket bucket = noise_octave(octave);

		bucket.count = row->octaves[octave];
		if (bucket.count)
			*list_add(arena, &hist.buckets) = bucket;
	}
	return report_histogram(&hist, "TIMES", true, arena);
}

static void write_losses(struct sheet *sheet, const char *lead, const struct noise_picture *picture)
{
	struct line losses = noise_losses(picture);

	if (losses.s[0])
		sheet_line(sheet, lead, losses.s);
}

static struct table first_rows(struct table table, size_t most)
{
	table.rows = MIN(table.rows, most);
	return table;
}

void noise_report_summary(struct sheet *sheet, const struct summary *summary)
{
	struct frame whole = { .time = NO_TIME,
			       .seconds = summary->seconds,
			       .noise = summary->noise };

	if (!summary->noise.known)
		return;
	whole.noise.narrowed = true;

	const struct noise_picture *picture =
		noise_picture_of(&whole, NO_SUBJECT, NULL, &sheet->arena);
	struct finding finding = noise_finding(picture);

	sheet_line(sheet,
		   "  noise: ", noise_finding_in_words(&finding, "its threads", &sheet->arena));
	if (picture->rows.n)
		sheet_table(sheet, first_rows(noise_report_causes(picture), SUMMARY_ROWS));
	if (picture->worst.n)
		sheet_table(sheet, first_rows(noise_report_worst(picture, CELL_SIZE, &sheet->arena),
					      SUMMARY_WORST));
	write_losses(sheet, "  ", picture);
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	struct arena *arena = &sheet->arena;

	if (!frame->noise.known) {
		sheet_line(sheet, "",
			   "This frame has no noise; that is recorded only with --noise");
		return;
	}

	const struct noise_picture *picture =
		noise_picture_of(frame, NO_SUBJECT, &sheet->listing->filter, arena);

	sheet_line(sheet, "", noise_headline(picture, "The listed tasks").s);
	list_each(cpu, &picture->cpus) {
		const char *advice = noise_advice(picture, sheet->header, cpu->cpu, arena);

		if (advice)
			sheet_line(sheet, "", advice);
	}
	sheet_titled_table(sheet, noise_report_cpus(picture, sheet->header, arena));
	sheet_titled_table(sheet, noise_report_causes(picture));
	sheet_titled_table(sheet, first_rows(noise_report_victims(picture), SHEET_VICTIMS));
	sheet_titled_table(sheet,
			   first_rows(noise_report_worst(picture, CELL_SIZE, arena), SHEET_WORST));
	write_losses(sheet, "! ", picture);
	sheet_line(sheet, "", NOISE_BLIND_SPOTS);
}

static void needs(struct settings *settings)
{
	settings->noise = true;
}

static const char *tell(const struct finding *finding, struct audience audience)
{
	return noise_finding_in_words(finding, "The listed tasks", audience.arena);
}

const struct report noise_report = {
	.tell = tell, .name = "noise", .needs = needs, .write = write_frame
};
