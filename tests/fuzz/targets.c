#include "targets.h"

#include <assert.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/date.h"
#include "base/file.h"
#include "base/parse.h"
#include "collect/disks/diskstats.h"
#include "collect/ipis/audit.h"
#include "collect/lines/locations.h"
#include "collect/lines/locator.h"
#include "collect/machine.h"
#include "collect/pressure.h"
#include "collect/runtimes/python_code.h"
#include "collect/sites/sites.h"
#include "collect/symbols/modules.h"
#include "collect/symbols/perf_map.h"
#include "collect/symbols/symbolizer.h"
#include "collect/symbols/variables.h"
#include "collect/tables/flow.h"
#include "collect/tasks/memory.h"
#include "feed/narrow.h"
#include "io/export/export.h"
#include "io/json/diff.h"
#include "io/json/json.h"
#include "io/metrics.h"
#include "io/profiles.h"
#include "io/reader.h"
#include "io/review.h"
#include "io/replay/search.h"
#include "io/text.h"
#include "model/names.h"
#include "report/diff/diff.h"
#include "report/tasks/columns.h"
#include "screen.h"
#include "ui/theme.h"

static int file_with(const char *data, size_t size)
{
	int fd = memfd_create("input", 0);

	if (!file_write_all(fd, data, size) || lseek(fd, 0, SEEK_SET))
		abort();
	return fd;
}

/* Every view, as text; none may hold what a terminal would obey. */
static void print(struct message *message, const struct header *header)
{
	struct presentation presentation = { .listing = { .filter.uid = NONE,
							  .sort = column_place(COLUMN_CPU) } };
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);
	struct recent recent = { 0 };

	if (message->type == MSG_FRAME)
		recent_add(&recent, message);
	for (; presentation.view < (message->type == MSG_FRAME ? VIEW_COUNT : 1);
	     presentation.view++)
		text_write(out, message, header, &recent, &presentation);
	recent_clear(&recent);
	if (message->type == MSG_HEADER)
		text_write_check(out, header);

	/* A filter makes it write the line anew, and without one it is passed on. */
	for (int filtered = 0; filtered < 2; filtered++) {
		char *json = json_text(message, &(struct task_filter){ .uid = filtered ? 0 : NONE },
				       &(size_t){ 0 });

		json_write_for_terminal(out, json);
		free(json);
	}
	fclose(out);
	for (const char *at = text; *at;) {
		uint32_t code = text_next(&at);

		assert(code == '\n' || (code >= ' ' && (code < 0x7f || code >= 0xa0)));
	}
	free(text);
}

static void seek_in(int fd, size_t size)
{
	static const char *const conditions[] = { "kern>50", "task:a",	 "wait",  "span:fsync",
						  "noise",   "isolated", "drops", "disk",
						  "net",     "growth",	 "oom",	  "pressure" };
	struct index *index = xcalloc(1, sizeof(*index));
	struct search *search = xcalloc(1, sizeof(*search));
	struct condition sought;
	struct error error;
	struct spot spot;

	index_open(index, fd, size);
	index_extend(index, UINT64_MAX);

	struct timeline timeline = index_timeline(index);
	uint64_t peak = timeline_next_peak(&timeline, 0);

	assert(peak == UNKNOWN || peak < timeline.frames);
	assert(!timeline_part(&timeline, 0.5, 1, &spot) || spot.peak_frame < timeline.frames);
	screen_draw_timeline(&timeline, size);
	search->name[0] = 'a';
	condition_parse(&sought, conditions[size % COUNT_OF(conditions)], &error);
	episodes_add(&search->conditions, &sought, &error);
	for (enum goal_kind kind = GOAL_DROP; kind <= GOAL_TASK; kind++) {
		search_start(search, (struct goal){ kind }, index);
		if (search_continue(search, UINT64_MAX) && search->found)
			assert(!place_is_before(search_target(search)->frame_place,
						search_warm_up(search)->frame_place));
	}
	index_free(index);
	search_free(search);
	free(index);
	free(search);
}

static void recording(const char *data, size_t size)
{
	int fd = file_with(data, size);
	struct reader reader = { lines_open_recording(fd), "input" };
	struct narrowing narrowing = { .reasons = size % 2 ? ALL_REASONS : 1 << REASON_CALL };
	struct ui *ui = screen_begin(size);
	struct metrics *metrics = metrics_new();
	struct exports exports = { { "/dev/null", "/dev/null" },
				   .filter = &(struct task_filter){ .uid = size % 3 ? NONE : 0 } };
	struct error error = { "" };
	struct message *header = NULL;

	struct review review = { &(struct presentation){
					 .listing = { .filter.uid = NONE,
						      .sort = column_place(COLUMN_CPU) } },
				 "/dev/null", .concludes = true };

	exports_open(&exports, &error);
	review_init(&review, NULL);
	review_open(&review, &error);

	for (struct message *message; (message = reader_next(&reader)) || !reader.ended;
	     message_drop(message)) {
		if (!message)
			continue;
		if (message->type == MSG_HEADER)
			message_keep(&header, message);
		narrowing_apply(&narrowing, message);
		print(message, header ? &header->header : NULL);
		metrics_take(metrics, message);
		exports_take(&exports, message);
		review_take(&review, message);
		screen_take(ui, message);
	}
	exports.skipped = 0; /* which would be told on standard error */
	exports_finish(&exports, &error);
	message_drop(review_findings(&review));
	error.text[0] = 0;
	review_finish(&review, &error);
	review_free(&review);
	screen_end(ui);
	seek_in(fd, size);
	free(metrics_text(metrics, &size));
	metrics_free(metrics);
	message_drop(header);
	reader_free(&reader);
	close(fd);
}

/* What is accepted must be accepted again as we write it. */
static void request(const char *data, size_t size)
{
	struct message *first = message_new(MSG_REQUEST), *second = message_new(MSG_REQUEST);
	struct error error;

	if (json_read_request(data, size, first, &error)) {
		char *text = json_text(first, NULL, &size);

		assert(json_read_request(text, size - 1, second, &error));
		assert(second->request.op == first->request.op);
		free(text);
	}
	message_drop(first);
	message_drop(second);
}

static void cpus(const char *data, size_t size)
{
	struct cpuset set, again;
	char text[CPUSET_TEXT_MAX];
	struct error error;

	if (!cpuset_parse(&set, data, &error))
		return;
	assert(cpuset_parse_among(&again, cpuset_format(&set, text, sizeof(text)), &set, &error));
	assert(!memcmp(&set, &again, sizeof(set)));
}

static void value(const char *data, size_t size)
{
	struct listing listing = { 0 };
	struct span_spec spec;
	struct error error;
	uint64_t bytes;
	unsigned mask;
	double delay;
	int64_t time;
	int hz;

	assert(!parse_rate(data, &hz, &error) || hz >= HZ_MIN);
	assert(!parse_budget(data, &delay, &error) || delay == 0 ||
	       (delay >= BUDGET_MIN && delay <= BUDGET_MAX));
	assert(!parse_delay(data, &delay, &error) || (delay >= DELAY_MIN && delay <= DELAY_MAX));
	assert(!parse_ring_size(data, &bytes, &error) || (powerof2(bytes) && bytes >= 4096));
	assert(!parse_file_size(data, &bytes, &error) || bytes >= 1024);
	assert(!ipi_parse_reasons(data, &mask, &error) || (mask && mask <= ALL_REASONS));
	assert(!span_spec_parse(&spec, data, &error) || !strchr(spec.entry, '/'));
	assert(!column_parse_list(data, &listing, &error) || !(listing.wanted & listing.unwanted));
	assert(!parse_signal(data, &hz, &error) || (hz > 0 && hz <= SIGRTMAX));
	date_parse_typed(data, 0, INT64_C(1) << 60, &time, &error);
}

/* What is accepted must be so again as it is kept, and be fit to be held against a frame. */
static void condition(const char *data, size_t size)
{
	struct condition first, again;
	struct arena arena = { 0 };
	struct error error;

	if (!condition_parse(&first, data, &error))
		return;
	assert(condition_parse(&again, first.text, &error) && again.kind == first.kind &&
	       again.limit == first.limit);
	assert(first.limit >= 0 && first.lasts >= 0 && first.lasts <= PERIOD_MAX &&
	       first.cpu < CPU_LIMIT);

	const char *span = condition_span(&first, &(name_list){ 0 }, &arena);

	assert(!span || condition_names_span(&first, span));
	gauge_read(&first, &(struct frame){ .seconds = 1 });
	arena_free(&arena);
}

/*
 * Whatever the bytes, it comes to an end, and each line's place lies behind that of the one before.
 */
static void compressed(const char *data, size_t size)
{
	int fd = file_with(data, size);
	struct lines lines = lines_open_recording(fd);
	struct text_place last = { 0 };
	struct text_line line;
	enum lines_result result;

	/* A few bytes can stand for gigabytes. */
	for (int turn = 0; turn < 2000 && (result = lines_next(&lines, &line)) != LINES_END;
	     turn++) {
		assert(result != LINES_READY || !place_is_before(line.place, last));
		last = result == LINES_READY ? line.place : last;
		assert(lines.room <= 2 * (LINE_BYTES_MAX + 2 * INPUT_PIECE_SIZE));
	}
	lines_free(&lines);
	close(fd);
}

static void ignore_note(const char *note)
{
}

/* Its first half is A and its second B; an odd size gives each side two runs. */
static void diff(const char *data, size_t size)
{
	const char *middle = memchr(data + size / 2, '\n', size - size / 2);
	size_t first = middle ? (size_t)(middle - data) : 0;
	profile_list sides[SIDES] = { 0 };
	struct error error;
	bool ok = true;

	for (size_t run = 0; run < 2 + 2 * (size % 2); run++) {
		int fd = run % 2 ? file_with(data + first, size - first) : file_with(data, first);
		struct profile *profile = list_add(NULL, &sides[run % 2]);

		profile_init(profile, "input");
		ok &= profiles_read_one(profile, fd, ignore_note, &error);
		close(fd);
	}
	if (ok) {
		struct sheet sheet = { .out = fopen("/dev/null", "w") };
		struct diff made;

		diff_make(&made, sides);
		diff_report_write(&sheet, &made);
		json_write_diff(sheet.out, &made);
		screen_tour_diff(&made, size);
		fclose(sheet.out);
		arena_free(&sheet.arena);
		arena_free(&made.arena);
	}
	for (int side = 0; side < SIDES; side++)
		profiles_free(&sides[side]);
}

static void read_resources(const char *data)
{
	struct diskstats disks = { 0 };
	struct throttle throttle;
	char path[32];

	diskstats_take_line(&disks, data);
	map_clear(&disks.disks);
	assert(!pressure_parse(data).known || strstr(data, "some "));
	assert(!pressure_parse_cpu_stat(data, &throttle) || throttle.ns != UNKNOWN);
	pressure_parse_cgroups(data, path, sizeof(path));
	assert(!strchr(path, '\n'));
}

static void proc(const char *data, size_t size)
{
	enum { CPUS = 4 };
	static const struct machine machine = { .cpu_limit = CPUS };
	struct proc_stat *stats = xcalloc(CPUS, sizeof(*stats));
	FILE *file = fdopen(file_with(data, size), "r");
	struct audit *audit = audit_new(CPUS);

	assert(!memory_parse_meminfo(data).known || strstr(data, "MemTotal:"));
	assert(memory_parse_statm(data) == UNKNOWN || strchr(data, ' '));
	machine_parse_stat(&machine, file, stats);
	rewind(file);
	audit_parse(audit, file);
	read_resources(data);

	char *line = xstrdup(data);
	const char *name, *module;

	assert(!modules_parse_symbol(line, &name, &module) || !strpbrk(name, "\t\n"));
	free(line);
	audit_free(audit);
	fclose(file);
	free(stats);
}

/* What the symbolizer makes must be taken from it, and be in the order that searches rely on. */
static void check_symbol_table(struct symbol_table *symbol_table)
{
	int fd = file_with("", 0);

	assert(symbol_table_write(symbol_table, fd));
	symbol_table_free(symbol_table);
	assert(symbol_table_read(symbol_table, fd));
	for (size_t i = 1; i < symbol_table->rows.n; i++)
		assert(symbol_table->rows.v[i - 1].offset < symbol_table->rows.v[i].offset);
	list_each(function, &symbol_table->functions)
		assert(symbol_table_find(symbol_table, function->start) == function);
	symbol_table_free(symbol_table);
	close(fd);
}

/* It is offered as its own debug file too. */
static void elf(const char *data, size_t size)
{
	int fd = file_with(data, size);
	struct symbol_table symbol_table = { 0 };
	struct elf_file file;

	instructions_prepare();
	symbolizer_symbol_table(&symbol_table, fd, true, &fd, size % 2);
	check_symbol_table(&symbol_table);
	if (elf_file_open(&file, fd)) {
		python_identify(&file);
		elf_file_close(&file);
	}
	variables_name((char[VARIABLE_NAME_SIZE]){ "" }, fd, &fd, size % 2, size);
	close(fd);
}

/* Each offset that is answered has frames of the list. */
static void locations(const char *data, size_t size)
{
	struct locations read = { 0 };

	for (uint64_t offset = 0; offset < 8192; offset += 16)
		locations_get(&read, offset);
	locations_read(&read, data, size);
	for (uint64_t offset = 0; offset < 8192; offset += 16) {
		const struct location *location = locations_get(&read, offset);

		assert(location->count <= SOURCE_FRAMES_MAX &&
		       location->first + location->count <= read.frames.n);
	}
	list_each(frame, &read.frames)
		assert(!frame->source == !frame->line);
	locations_free(&read);
}

static int lend_nothing(const char *path)
{
	return -1;
}

/* Of DWARF, or of Go's table. */
static void lines(const char *data, size_t size)
{
	int fd = file_with(data, size);
	struct locator locator;
	uint64_t offsets[512];
	char *answer;
	FILE *out = xmemstream(&answer, &size);

	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		offsets[i] = 16 * i;
	if (locator_open(&locator, fd, NULL, 0, lend_nothing))
		locator_answer(&locator, offsets, COUNT_OF(offsets), out);
	locator_close(&locator);
	fclose(out);
	locations(answer, size);
	free(answer);
	close(fd);
}

/* What the symbolizer plans must be taken from it, and lie within the file's code. */
static void sites(const char *data, size_t size)
{
	static const char *const spans[] = { "user:x:f", "user:x:main.f", "usdt:x:a__start" };
	struct site_plan *plan = xcalloc(1, sizeof(*plan));
	int fd = file_with(data, size);
	struct span_spec spec;

	instructions_prepare();
	for (size_t i = 0; i < COUNT_OF(spans); i++) {
		memset(plan, 0, sizeof(*plan));
		span_spec_parse(&spec, spans[i], &(struct error){ "" });
		sites_find(plan, &spec, true, fd, NULL, 0, lend_nothing);

		int answer = file_with((const char *)plan, sizeof(*plan));

		assert(site_plan_read(plan, answer));
		for (uint32_t site = 0; !plan->refusal.text[0] && site < plan->probes.site_count;
		     site++)
			assert(plan->offsets[site] < size);
		close(answer);
	}
	free(plan);
	close(fd);
}

static void instructions(const char *data, size_t size)
{
	struct bare_functions bare = { .first = size % 2 * 4096 };
	uint64_t done = 4096;

	instructions_prepare();
	instructions_decode(&bare.code, (const uint8_t *)data, size, done);
	*list_add(NULL, &bare.symbols) = done + size / 8 * 4;

	range_list ranges = flow_rules(&bare);

	list_each(range, &ranges) {
		assert(range->address >= done && range->size);
		done = range->address + range->size;
	}
	assert(done <= 4096 + size);
	free(ranges.v);
	free(bare.code.v);
	free(bare.symbols.v);
}

/* The bytes are a name of each width, a file, and a table of lines in each format. */
static void python_code(const char *data, size_t size)
{
	struct python_code_copy *copy = xcalloc(1, sizeof(*copy));
	struct python_codes codes = { 0 };

	size = MIN(size, PYTHON_LINES_MAX);
	memcpy(copy->lines, data, copy->line_bytes = (uint16_t)size);
	memcpy(copy->name.data, data, MIN(size, PYTHON_TEXT_MAX));
	copy->name.bytes = (uint32_t)size;
	copy->first_line = size % 2 ? INT32_MAX : 1;
	for (uint16_t minor = 9; minor < 12; minor++) {
		copy->head = (struct attachment){ sizeof(*copy), ATTACHED_PYTHON_CODE, minor };
		copy->minor = minor;
		copy->name.width = 1U << (minor - 9);
		copy->file = copy->name;
		python_codes_take(&codes, copy);
		for (uint64_t at = 0; at < 64; at++) {
			struct function function = python_codes_function(
				&codes, (uint64_t)minor << PY_KEY_SHIFT | at * at);
			char valid[6 * PYTHON_TEXT_MAX + 1];

			assert(function.line >= 0 &&
			       !strcmp(text_repair(valid, function.name), function.name));
		}
	}
	python_codes_free(&codes);
	free(copy);
}

static void perf_map(const char *data, size_t size)
{
	int fd = file_with(data, size);
	struct symbol_table symbol_table = { 0 };

	perf_map_read(&symbol_table, fd, &fd, size % 2);
	check_symbol_table(&symbol_table);
	close(fd);
}

static void symbol_table(const char *data, size_t size)
{
	int fd = file_with(data, size);
	struct symbol_table read = { 0 };

	if (symbol_table_read(&read, fd))
		list_each(function, &read.functions)
			assert(!function->name ||
			       strlen(read.names.v + function->name) <= FUNCTION_NAME_MAX);
	symbol_table_free(&read);
	close(fd);
}

static void theme(const char *data, size_t size)
{
	theme_parse(&(struct theme){ 0 }, "input", data, &(struct error){ "" });
}

const struct fuzz_target fuzz_targets[] = {
	{ "recording", recording },
	{ "request", request },
	{ "cpus", cpus },
	{ "value", value },
	{ "proc", proc },
	{ "elf", elf },
	{ "lines", lines },
	{ "sites", sites },
	{ "locations", locations },
	{ "instructions", instructions },
	{ "python-code", python_code },
	{ "perf-map", perf_map },
	{ "symbol-table", symbol_table },
	{ "theme", theme },
	{ "condition", condition },
	{ "compressed", compressed },
	{ "diff", diff },
	{ 0 },
};
