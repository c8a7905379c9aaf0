#include "io/html/run_page.h"

#include "base/date.h"
#include "io/html/flames.h"
#include "model/names.h"
#include "report/findings/calls.h"
#include "report/findings/waits.h"
#include "report/noise.h"
#include "report/resources/disks.h"
#include "report/resources/io.h"
#include "report/resources/memory.h"
#include "report/resources/network.h"
#include "report/rings.h"
#include "report/samples.h"
#include "report/spans/calls.h"
#include "report/spans/spans.h"
#include "report/status.h"
#include "report/tasks/rows.h"
#include "report/tasks/tasks.h"
#include "report/waits.h"
#include "report/why/checks.h"
#include "report/why/why.h"
#include "stats/command/critical_path.h"

struct writing {
	const struct whole_run *run;
	const struct presentation *show;
	struct frame frame; /* of the whole run, with the rows that pass the filters */
	json *data;
	struct arena arena;
};

#define WORDS(...) arena_printf(&w->arena, __VA_ARGS__)

static void add_findings(struct writing *w)
{
	struct diagnosis diagnosis =
		diagnosis_of(w->run->evidence, w->run->phases, &w->show->listing.filter,
			     w->run->header, &w->arena);
	json *part = page_add_part(w->data, "Findings");
	json *findings = page_add(part, "findings", json_object_new_array());

	page_add_text(part, "headline", diagnosis_headline(&diagnosis).s);
	list_each(finding, &diagnosis.findings) {
		json *row = page_add(findings, NULL, json_object_new_object());

		page_add_text(row, "kind", finding_names[finding->kind]);
		page_add_text(row, "weight", finding_weight_in_words(finding->seconds).s);
		page_add_text(row, "text", finding->text);
		page_add_text(row, "advice", finding->advice);
	}
	page_add_note(part, checks_passed_in_words(&diagnosis, &w->arena));
	page_add_note(part, checks_left_in_words(&diagnosis, &w->arena));
}

static void add_fact(json *facts, const char *name, const char *value)
{
	if (!*value)
		return;

	json *fact = page_add(facts, NULL, json_object_new_array());

	page_add_text(fact, NULL, name);
	page_add_text(fact, NULL, value);
}

static void add_machine(struct writing *w)
{
	json *facts = page_add(page_add_part(w->data, "Machine"), "facts", json_object_new_array());
	const struct summary *summary = w->run->summary;
	const struct header *header = w->run->header;
	const struct frame *frame = &w->frame;

	if (summary)
		add_fact(facts, "Command",
			 WORDS("%s (exit status %d after %.3f s)", summary->command,
			       summary->exit_status, summary->seconds));
	add_fact(facts, "Machine",
		 WORDS("%s, Linux %s, %s, %zu CPUs", header->host, header->kernel, header->arch,
		       header->cpus.n));
	if (frame->memory.known)
		add_fact(facts, "Memory",
			 WORDS("%s available of %s", brief_bytes(real(frame->memory.available)).s,
			       brief_bytes(real(frame->memory.total)).s));
	add_fact(facts, "Time",
		 WORDS("%.1f s until %s", frame->seconds,
		       date_local(frame->time, "%Y-%m-%d %H:%M:%S %Z").s));
	add_fact(facts, "Samples",
		 WORDS("%s%s", report_rates(frame, frame->source).s, report_achieved(frame).s));
	add_fact(facts, "Settings", text_skip_space(report_settings(&frame->settings).s));
	add_fact(
		facts, "Only",
		listing_filters_in_words(&(struct listing){ .filter = w->show->listing.filter }).s);
	add_fact(facts, "Measured by",
		 WORDS("sampletop %s, %s", header->version, report_overhead(frame, true).s));
}

/* A step is its seconds, and then each series as so many CPUs or tasks. */
static void add_timeline(struct writing *w)
{
	const struct course *course = w->run->course;
	json *steps =
		page_add(page_add_part(w->data, "Timeline"), "timeline", json_object_new_array());

	for (const struct course_step *step = course->steps; step < course->steps + course->count;
	     step++) {
		json *row = page_add(steps, NULL, json_object_new_array());

		page_add_real(row, NULL, step->seconds);
		for (int i = 0; i < COURSE_SERIES; i++)
			page_add_real(row, NULL, hundredths(step->sums[i] / step->seconds));
	}
}

/* A process is [name, start, end, run time, whether it is in the chain], in seconds. */
static void add_processes(struct writing *w)
{
	process_chart chart = process_chart_of(&w->frame.lifetimes, &w->arena);

	if (!chart.n)
		return;

	json *part = page_add_part(w->data, "Processes");
	json *rows = page_add(part, "processes", json_object_new_array());

	list_each(process, &chart) {
		const struct lifetime *life = process->life;
		json *row = page_add(rows, NULL, json_object_new_array());

		page_add(row, NULL, codec_string(life->cmdline ? life->cmdline : life->comm));
		page_add_real(row, NULL, (double)life->start_ns / 1e9);
		page_add_real(row, NULL, (double)life->end_ns / 1e9);
		page_add_real(row, NULL, real(life->runtime_ns) / 1e9);
		page_add(row, NULL, json_object_new_boolean(process->is_critical));
	}
	page_add_note(part, "The chain that set the length goes back from the end: the child that "
			    "ended last, the one that ended last before that began, and so on.");
	if (w->frame.lifetimes.rest)
		page_add_note(part, WORDS("%s shorter processes are left out.",
					  brief_count(real(w->frame.lifetimes.rest)).s));
}

static void add_flames(struct writing *w)
{
	stack_sets_each(of, &w->frame.stacks) {
		struct stacks all = stacks_of_kind(&w->frame.stacks, of);
		struct stacks stacks = stacks_in_detail(&all, w->show->detail, &w->arena);

		if (!stacks.counts.all.count)
			continue;

		json *part = page_add_part(w->data, WORDS("Stacks of %s", stack_kind_names[of]));

		page_add_text(part, "headline", WORDS("This shows %s.", stack_kinds[of].purpose));
		page_add_flame(part, &stacks, &w->arena);
		page_add_note(part, w->frame.stacks.note);
	}
}

static void add_calls(struct writing *w)
{
	if (w->frame.spans.n)
		page_add_table(page_add_part(w->data, "Spans"), NULL,
			       span_report_spans(&w->frame.spans));
	list_each(span, &w->frame.spans) {
		struct call_picture picture =
			call_picture_of(&span->accounts, (struct call_range){ 0 }, &w->arena);
		json *part = page_add_part(w->data, WORDS("Slow calls of %s", span->name));

		page_add_note(part, span_report_notes(span, &w->arena));
		if (!picture.calls.n) {
			page_add_table(part, NULL, span_report_slowest(span));
			continue;
		}
		page_add_text(part, "headline", call_difference_in_words(&picture, &w->arena));
		page_add_note(part, call_report_unexplained(span).s);
		page_add_table(part, "Causes", call_report_causes(&picture));
		if (call_report_has_functions(&picture))
			page_add_table(part, "Functions", call_report_functions(&picture));
		page_add_table(part, "Calls", call_report_calls(&picture));
	}
}

static void add_tasks(struct writing *w)
{
	const struct listing *listing = &w->show->listing;
	entry_list rows = rows_build(listing, &w->frame, &w->arena);

	page_add_table(page_add_part(w->data, "Tasks"), NULL,
		       task_table(&rows, &w->frame, listing, false, &w->arena));
	page_add_table(page_add_part(w->data, "CPUs"), NULL, report_cpus(&w->frame));
}

static void add_waits(struct writing *w)
{
	const struct frame *frame = &w->frame;
	struct wait_picture picture =
		wait_picture_of(frame, (struct wait_scope){ NO_SUBJECT }, &w->arena);

	if (frame->waits.known) {
		json *part = page_add_part(w->data, "Waits");

		page_add_text(part, "headline", wait_cause_in_words(&picture, &w->arena));
		page_add_table(part, NULL, wait_report_table(&picture));
		page_add_note(part, wait_report_wall(&picture, CELL_SIZE).s);
		page_add_note(part,
			      wait_report_losses(&picture, &frame->loss, frame->system.switches).s);
	}
	if (frame->noise.known)
		page_add_table(
			page_add_part(w->data, "Noise"), NULL,
			noise_report_causes(noise_picture_of(frame, NO_SUBJECT, NULL, &w->arena)));
}

static void add_resources(struct writing *w)
{
	const struct frame *frame = &w->frame;
	json *io = page_add_part(w->data, "I/O"), *memory = page_add_part(w->data, "Memory");

	page_add_table(io, "Disks", disk_report_table(frame));
	page_add_table(io, "Files", file_report_table(frame));
	page_add_table(io, "Connections", network_report_table(frame));
	page_add_note(io, network_report_overflows(frame, &w->arena));
	page_add_table(memory, "Growth", growth_report_table(frame));
	page_add_table(memory, "Stalls", stall_report_table(frame));
	list_each(kill, &frame->memory_use.kills)
		page_add_note(memory, kill_in_words(kill, &w->arena));
}

static void add_partial(struct writing *w, json *part, const char *what, double covered)
{
	if (covered > 0 && covered < 0.99 * w->frame.seconds)
		page_add_note(part,
			      WORDS("%s were gathered for %.1f of the %.1f s, and their rates are "
				    "means over all of that.",
				    what, covered, w->frame.seconds));
}

static void add_losses(struct writing *w)
{
	json *part = page_add_part(w->data, "Margins and losses");
	const struct coverage *coverage = &w->run->evidence->coverage;
	const struct frame *frame = &w->frame;
	bool losing;

	page_add_note(
		part,
		"A figure after ± is the 95% margin of a share that comes from samples, in "
		"points. Times of waits, calls and requests are measured. A dash is not known.");
	page_add_note(part, w->run->header->notice);
	page_add_note(part, ring_report_loss(frame, &losing).s);
	if (frame->disk_io.known || frame->network.known)
		page_add_note(part, io_report_losses(frame).s);
	page_add_note(part, memory_report_losses(frame).s);
	add_partial(w, part, "Waits", coverage->waits);
	add_partial(w, part, "Files and connections", fmax(coverage->disks, coverage->network));
	if (w->run->skipped)
		page_add_note(part,
			      WORDS("%s frames are missing, which a slow link or disk had skipped.",
				    brief_count(real(w->run->skipped)).s));
	page_add_table(part, "Rings", ring_report_rings(frame, NULL));
}

char *run_page_text(const struct whole_run *run, const struct presentation *presentation,
		    size_t *size)
{
	struct writing w = { run, presentation, .data = json_object_new_object() };
	struct frame whole = evidence_frame(run->evidence, &w.arena);

	w.frame = filter_frame(&presentation->listing.filter, &whole, &w.arena);
	if (run->summary) {
		list_detach(&w.arena, &w.frame.tasks);
		list_keep(task, &w.frame.tasks, task->command);
	}
	page_add_text(w.data, "title", run->summary ? run->summary->command : run->header->host);
	add_findings(&w);
	add_machine(&w);
	add_timeline(&w);
	add_processes(&w);
	add_flames(&w);
	add_calls(&w);
	add_tasks(&w);
	add_waits(&w);
	add_resources(&w);
	add_losses(&w);
	arena_free(&w.arena);
	return page_text(w.data, size);
}
