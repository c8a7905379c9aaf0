#include "stats/diff/profile.h"

#include <ctype.h>

#include "model/names.h"
#include "stats/diff/resources.h"

#define UNSETTLED_ROWS_MAX 100000
#define UNSETTLED_BYTES_MAX (32 << 20)
#define ASSUMED_HZ 499 /* where nothing was sampled */

const char *const diff_kind_names[DIFF_KINDS + 1] = {
	[DIFF_PROGRAM] = "program", [DIFF_FUNCTION] = "function", [DIFF_WAIT] = "wait",
	[DIFF_SPAN] = "span",	    [DIFF_DISK] = "disk",	  [DIFF_STALL] = "stall",
	[DIFF_FILE] = "file",	    [DIFF_SERVER] = "network",	  [DIFF_GROWTH] = "growth",
};

void profile_init(struct profile *profile, const char *path)
{
	*profile = (struct profile){
		.path = path, .host = "?", .kernel = "", .source = { NONE, NONE }
	};
	for (int kind = 0; kind < DIFF_KINDS; kind++)
		profile->rows[kind] = profile->command_rows[kind] =
			MAP_OF(uint64_t, struct profile_row);
}

void profile_free(struct profile *profile)
{
	for (int kind = 0; kind < DIFF_KINDS; kind++) {
		map_clear(&profile->rows[kind]);
		map_clear(&profile->command_rows[kind]);
	}
	frame_sum_clear(&profile->stacks);
	frame_sum_clear(&profile->unsettled);
	arena_free(&profile->arena);
}

/* Compilers number the copies that they make of a function, and Rust ends each name with a hash. */
static size_t lasting_length(const char *name)
{
	static const char *const copies[] = { " [clone ", ".constprop.", ".isra.", ".part.",
					      ".cold",	  ".lto_priv.",	 ".llvm." };
	const size_t hash = strlen("::h0123456789abcdef");
	size_t length = strlen(name);

	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		const char *found = strstr(name, copies[i]);

		if (found && found > name && !isalpha((unsigned char)found[strlen(copies[i])]))
			length = MIN(length, (size_t)(found - name));
	}
	if (length > hash && !strncmp(name + length - hash, "::h", 3) &&
	    strspn(name + length - hash + 3, "0123456789abcdef") >= hash - 3)
		length -= hash;
	return length;
}

/* A function with no name is known by its address, which a rebuild moves, so a file's are one. */
const char *profile_lasting_name(const char *name, const char *file, struct arena *arena)
{
	size_t length = lasting_length(name);

	if (file && !strncmp(name, file, strlen(file)) && !strncmp(name + strlen(file), "+0x", 3))
		return file[0] == '[' ? file : arena_printf(arena, "[%s]", file);
	return name[length] ? memcpy(arena_alloc(arena, length + 1), name, length) : name;
}

void profile_add_header(struct profile *profile, const struct header *header)
{
	if (profile->seconds > 0)
		return;
	profile->host = arena_strdup(&profile->arena, header->host);
	profile->kernel = arena_strdup(&profile->arena, header->kernel);
	profile->cpus = (int)header->cpus.n;
}

/* Every name that stands for code with none, such as [libc.so.6] or (other functions), has one. */
static bool is_in_brackets(const char *name)
{
	size_t length = strlen(name);

	return length && ((name[0] == '[' && name[length - 1] == ']') ||
			  (name[0] == '(' && name[length - 1] == ')'));
}

static struct profile_row *add_function(struct map *rows, struct function function,
					struct weight weight, struct arena *arena)
{
	struct profile_row *row =
		profile_row_in(rows, function.name, function_in_kernel(&function), arena);

	row->seconds += (double)weight.ns / 1e9;
	row->variance += (double)weight.variance_us2 / 1e12;
	row->unnamed = is_in_brackets(row->name);
	row->file = function.file && *function.file && strcmp(row->name, PROFILE_OTHERS) != 0
			    ? text_hash(function.file)
			    : 0;
	return row;
}

/* Files and ids are left out, as the same function may be in another file after a rebuild. */
static void settle_stacks(struct profile *profile)
{
	struct arena arena = { 0 };
	struct stacks all = stacks_of_kind(&profile->unsettled.frame.stacks, STACKS_OF_CPU);
	struct stacks sampled = stacks_in_detail(&all, (struct stack_detail){ 0 }, &arena),
		      *stacks = &sampled;

	list_detach(&arena, &stacks->functions);
	list_detach(&arena, &stacks->rows);
	list_each(function, &stacks->functions)
		function->name = profile_lasting_name(function_label(function, &arena),
						      function->file, &arena);
	list_each(row, &stacks->rows) {
		struct function leaf =
			row->call == NONE
				? (struct function){ "[unknown]" }
				: stacks->functions.v[stacks->calls.v[row->call].function];
		struct profile_row *function = add_function(&profile->rows[DIFF_FUNCTION], leaf,
							    row->weight, &profile->arena);

		if (function->unnamed && row->cut == CUT_NOT_READ)
			function->unread += (double)row->weight.ns / 1e9;
		row->weight = (struct weight){ .count = (row->weight.ns + 500) / 1000 };
	}
	list_each(function, &stacks->functions)
		*function = (struct function){ function->name, "",
					       function_in_kernel(function) ? FUNCTION_KERNEL
									    : FUNCTION_NATIVE };
	stacks_recount(stacks);

	struct frame part = { .seconds = stacks->seconds, .stacks = stack_sets_of(stacks) };

	frame_merge(&profile->stacks, &part);
	frame_sum_thin(&profile->stacks, &(struct thinning){ .latest = &part });
	frame_sum_clear(&profile->unsettled);
	arena_free(&arena);
}

static void add_stacks(struct profile *profile, const struct frame *frame)
{
	const struct stack_sets *kept = &profile->unsettled.frame.stacks;
	struct stacks sampled = stacks_of_kind(&frame->stacks, STACKS_OF_CPU);
	struct arena arena = { 0 };

	list_detach(&arena, &sampled.rows);
	list_each(row, &sampled.rows)
		row->pid = row->tid = row->cpu = NONE;

	struct stack_sets part = stack_sets_of(&sampled);

	stacks_merge(&profile->unsettled, &part);
	if (kept->of[STACKS_OF_CPU].rows.n > UNSETTLED_ROWS_MAX ||
	    profile->unsettled.arena.size > UNSETTLED_BYTES_MAX)
		settle_stacks(profile);
	profile->covered[DIFF_FUNCTION] += frame->seconds;
	arena_free(&arena);
}

/* A row says only how long its longest was, so each is taken to be that long. */
static void add_waits(struct profile *profile, const struct frame *frame)
{
	double runnable = 0;

	list_each(wait, &frame->waits.rows) {
		const char *name = wait->state == STATE_BLOCKED && wait->on
					   ? wait->on
					   : name_in(state_names, wait->state);
		struct profile_row *row = profile_row(profile, DIFF_WAIT, name, false);
		double seconds = fmax(0, real(wait->ns)) / 1e9;

		runnable += wait->state == STATE_RUNNABLE ? seconds : 0;
		row->seconds += seconds;
		row->squares +=
			seconds * (real(wait->max_ns) > 0 ? real(wait->max_ns) / 1e9 : seconds);
	}
	profile->covered[DIFF_WAIT] += frame->seconds;
	profile->wait_frames++;
	profile->runnable_squares += runnable * runnable / frame->seconds;
}

static void add_span(struct profile *profile, const struct span *span, double seconds)
{
	struct profile_row *row = profile_row(profile, DIFF_SPAN, span->name, false);

	row->seconds += fmax(0, real(span->ns.sum)) / 1e9;
	row->covered += span->seconds > 0 || span->dropped ? span->seconds : seconds;
	list_each(bucket, &span->ns.buckets)
		row->squares += (double)bucket->count * pow((double)bucket->high / 1e9, 2);
}

void profile_add_frame(struct profile *profile, const struct frame *frame)
{
	profile->seconds += frame->seconds;
	profile->fingerprint = profile->fingerprint * 0x9e3779b97f4a7c15 + (uint64_t)frame->time +
			       frame->stacks.of[STACKS_OF_CPU].counts.all.count;
	if (frame->source.hz > 0 && frame->source.name != SOURCE_NONE) {
		profile->source = frame->source;
		profile->sampled_seconds += frame->seconds;
		profile->samples_due += frame->seconds * frame->source.hz;
		profile->covered[DIFF_PROGRAM] += frame->seconds;
		list_each(task, &frame->tasks)
			if (task_seconds(task, frame->seconds) > 0)
				profile_row(profile, DIFF_PROGRAM, task->process, false)->seconds +=
					task_seconds(task, frame->seconds);
		if (frame->stacks.of[STACKS_OF_CPU].counts.known)
			add_stacks(profile, frame);
	}
	if (frame->waits.known)
		add_waits(profile, frame);
	profile_add_resources(profile, frame);
	list_each(span, &frame->spans)
		if (span->kind != SPAN_COUNT)
			add_span(profile, span, frame->seconds);
	profile->covered[DIFF_SPAN] = profile->rows[DIFF_SPAN].count ? profile->seconds : 0;
}

void profile_add_summary(struct profile *profile, const struct summary *summary)
{
	struct arena *arena = &profile->arena, scratch = { 0 };

	profile->command = arena_strdup(arena, summary->command);
	profile->exit_status = summary->exit_status;
	list_each(program, &summary->programs)
		profile_row_in(&profile->command_rows[DIFF_PROGRAM], program->name, false, arena)
			->seconds += fmax(0, program->seconds);
	/* An earlier release's summary has no programs, but it has the time of them all. */
	if (summary->programs.unknown && summary->runtime > 0)
		profile_row_in(&profile->command_rows[DIFF_PROGRAM], "(the command)", false, arena)
			->seconds += summary->runtime;
	list_each(function, &summary->functions) {
		if (summary->source.hz <= 0)
			break;

		struct weight weight = function->weight;

		if (!weight.ns) /* the recording has only counts */
			weight = weight_of_time(count_sum(weight.count, 0), weight.excess,
						fmax(0, real(weight.count)) * 1e9 /
							summary->source.hz);
		add_function(&profile->command_rows[DIFF_FUNCTION],
			     (struct function){
				     profile_lasting_name(function->name, function->file, &scratch),
				     function->file,
				     function->kernel ? FUNCTION_KERNEL : FUNCTION_NATIVE },
			     weight, arena);
	}
	arena_free(&scratch);
}

static void take_command_rows(struct profile *profile, int kind)
{
	struct map of_frames = profile->rows[kind];

	profile->rows[kind] = profile->command_rows[kind];
	profile->command_rows[kind] = of_frames;
	profile->covered[kind] = profile->rows[kind].count ? profile->seconds : 0;
}

/* Other programs take the CPU in bursts, so these waits vary as much as they do between frames. */
static void allow_for_bursts(struct profile *profile)
{
	double covered = profile->covered[DIFF_WAIT];
	struct profile_row *row =
		map_find(&profile->rows[DIFF_WAIT],
			 &(uint64_t){ profile_key(state_names[STATE_RUNNABLE], false) });

	if (row)
		row->squares = fmax(row->squares,
				    (profile->runnable_squares - pow(row->seconds, 2) / covered) *
					    covered / fmax(1, profile->wait_frames - 1));
}

static double mean_weight(const struct map *functions, double sample_seconds)
{
	double seconds = 0, variance = 0;
	size_t cursor = 0;

	for (const struct profile_row *row; (row = map_next(functions, &cursor));) {
		seconds += row->seconds;
		variance += row->variance;
	}
	return seconds > 0 ? variance / seconds / sample_seconds : 1;
}

/* A COMMAND's frames have the whole machine's tasks, but only its own stacks, waits and spans. */
void profile_finish(struct profile *profile)
{
	profile->sample_seconds = profile->samples_due > 0
					  ? profile->sampled_seconds / profile->samples_due
					  : 1.0 / ASSUMED_HZ;
	settle_stacks(profile);
	allow_for_bursts(profile);
	profile_finish_resources(profile);
	if (profile->command)
		take_command_rows(profile, DIFF_PROGRAM);
	if (profile->command && profile->covered[DIFF_FUNCTION] == 0)
		take_command_rows(profile, DIFF_FUNCTION);
	profile->sample_weight =
		mean_weight(&profile->rows[DIFF_FUNCTION], profile->sample_seconds);
}
