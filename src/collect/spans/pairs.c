#include "collect/spans/pairs.h"

#include "collect/bpf/hazards.h"

/*
 * A request's sector moves as it is merged and completed, and a flush has none. Its address stays.
 * The exits also come for parts of a request, and for the flushes that the block layer adds.
 */
#define BLOCK_REQUEST                                                                       \
	RAW_KEY_ARGUMENT, REENTRY_REPLACES, .shares_exit = true, .merge = "block_rq_merge", \
					    .stands_for = "sector"

/* Pairs that cannot go by thread. They go by their first argument, which is the work itself. */
static const struct known_pair {
	const char *entry, *exit;
	uint32_t raw_key, reentry;
	bool shares_exit;
	bool has_status; /* as the exit's second argument */
	const char *merge;
	const char *stands_for; /* the field by which people mean that argument */
} known_pairs[] = {
	{ "block_io_start", "block_io_done", BLOCK_REQUEST },
	{ "block_rq_issue", "block_rq_complete", BLOCK_REQUEST, .has_status = true },
	{ "block_rq_insert", "block_rq_complete", BLOCK_REQUEST, .has_status = true },
	{ "block_rq_insert", "block_rq_issue", BLOCK_REQUEST },
	/* A mutex begins again each time that it turns from spinning to sleeping. */
	{ "contention_begin", "contention_end", RAW_KEY_ARGUMENT_AND_THREAD, REENTRY_CONTINUES,
	  .has_status = true },
	{ "rpc_task_begin", "rpc_task_end", RAW_KEY_ARGUMENT, REENTRY_REPLACES },
	{ "scsi_dispatch_cmd_start", "scsi_dispatch_cmd_done", RAW_KEY_ARGUMENT, REENTRY_REPLACES },
	{ "spi_message_start", "spi_message_done", RAW_KEY_ARGUMENT, REENTRY_REPLACES },
};

/* These and their partners turn something on and off, or have no key that a span could use. */
static const char *const unfit_entries[] = { "ata_bmdma_start",	  "ksm_enter",
					     "mmc_request_start", "watchdog_start",
					     "xfs_blockgc_start", "xfs_inodegc_start" };

/* With no `exit`, the first that has that entry. NULL if there is none. */
static const struct known_pair *find_known(const char *entry, const char *exit)
{
	for (const struct known_pair *known = known_pairs;
	     known < known_pairs + COUNT_OF(known_pairs); known++)
		if (!strcmp(known->entry, span_spec_bare(entry)) &&
		    (!exit || !strcmp(known->exit, span_spec_bare(exit))))
			return known;
	return NULL;
}

static const char *partner_of(const struct catalog *catalog, const char *entry)
{
	const struct known_pair *known = find_known(entry, NULL);

	return known ? span_spec_find(&catalog->tracepoints, known->exit)
		     : span_spec_partner(&catalog->tracepoints, entry);
}

static bool find_key(const struct catalog *catalog, const char *tracepoint, const char *key,
		     struct field *field, struct error *error)
{
	struct sentence choices = { "" };
	bool is_signed;

	return catalog_field(catalog, tracepoint, key, &field->offset, &field->size, &is_signed,
			     &choices) ||
	       fail_usage(error, "%s has no numeric field %s; choose from:%s", tracepoint, key,
			  catalog->tracefs < 0 ? " none, as tracefs cannot be read" : choices.text);
}

/* An exit's `error` or signed `ret` field, if it has one, tells a call that failed. */
static void find_result(const struct catalog *catalog, const char *exit,
			struct span_constants *constants)
{
	struct sentence ignored = { "" };
	struct field *result = &constants->result;
	bool is_signed = false;

	if (catalog_field(catalog, exit, "error", &result->offset, &result->size, &is_signed,
			  &ignored))
		constants->error_rule = ERROR_IF_NONZERO;
	else if (catalog_field(catalog, exit, "ret", &result->offset, &result->size, &is_signed,
			       &ignored) &&
		 is_signed)
		constants->error_rule = ERROR_IF_NEGATIVE;
	else
		*result = (struct field){ 0 };
}

/* An interrupt belongs to no task, so its entry and exit are paired by CPU. */
static bool is_interrupt(const char *tracepoint)
{
	static const char *const starts[] = { "irq:", "irq_vectors:", "ipi:", "nmi:",
					      "timer:hrtimer_expire" };

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (!strncmp(tracepoint, starts[i], strlen(starts[i])))
			return true;
	return false;
}

static struct sentence shared_fields(const struct catalog *catalog, const char *entry,
				     const char *exit)
{
	struct sentence fields = { "" }, shared = { "" };
	struct field field;
	bool is_signed;

	catalog_field(catalog, entry, "", &field.offset, &field.size, &is_signed, &fields);
	for (char *rest = fields.text, *name; (name = strsep(&rest, " "));)
		if (*name && catalog_field(catalog, exit, name, &field.offset, &field.size,
					   &is_signed, &(struct sentence){ "" }))
			text_append(shared.text, sizeof(shared.text), "%s%s",
				    shared.text[0] ? ", " : "", name);
	return shared;
}

static bool goes_by_argument(const struct known_pair *known, const char *key)
{
	return known && (!*key || (known->stands_for && !strcasecmp(key, known->stands_for)));
}

bool pairs_choose(struct pair *pair, struct span_constants *constants, struct catalog *catalog,
		  const char *entry, const struct span_spec *spec, struct error *error)
{
	if (spec->exit[0])
		pair->exit = catalog_tracepoint(catalog, spec->exit, error);
	else if (!(pair->exit = partner_of(catalog, entry)))
		fail_usage(
			error,
			"%s has no partner that can be guessed; write ENTRY,EXIT, or use --count",
			entry);
	if (!pair->exit)
		return false;
	if (!strcmp(entry, pair->exit))
		return fail_usage(error, "a span needs two tracepoints; for one, use --count");

	const struct known_pair *known = find_known(entry, pair->exit);

	if (goes_by_argument(known, spec->key)) {
		constants->pairing = PAIR_BY_FIELD;
		constants->raw_key = known->raw_key;
		constants->reentry = known->reentry;
		constants->shares_exit = known->shares_exit;
		constants->error_rule = known->has_status ? ERROR_IF_NONZERO : ERROR_NEVER;
		pair->merge = known->merge;
		return true;
	}
	constants->pairing = spec->key[0]	   ? PAIR_BY_FIELD
			     : is_interrupt(entry) ? PAIR_BY_CPU
						   : PAIR_BY_THREAD;
	pair->keys = shared_fields(catalog, entry, pair->exit);
	find_result(catalog, pair->exit, constants);
	return !spec->key[0] ||
	       (find_key(catalog, entry, spec->key, &constants->entry_key, error) &&
		find_key(catalog, pair->exit, spec->key, &constants->exit_key, error));
}

static bool is_offered(const struct kernel *kernel, const char *entry, const char *exit)
{
	struct error ignored;

	for (size_t i = 0; i < COUNT_OF(unfit_entries); i++)
		if (!strcmp(unfit_entries[i], span_spec_bare(entry)))
			return false;
	return hazards_allow_tracepoint(kernel, entry, &ignored) &&
	       hazards_allow_tracepoint(kernel, exit, &ignored);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

name_list pairs_offered(const struct catalog *catalog, const struct kernel *kernel,
			struct arena *arena)
{
	name_list list = { 0 };

	list_each(entry, &catalog->tracepoints) {
		const char *exit =
			strncmp(*entry, "syscalls:", 9) ? partner_of(catalog, *entry) : NULL;

		if (exit && is_offered(kernel, *entry, exit))
			*list_add(arena, &list) = arena_printf(arena, "%s,%s", *entry, exit);
	}
	for (const struct syscall_name *call = syscall_names; call->name; call++)
		*list_add(arena, &list) = arena_printf(arena, "syscall:%s", call->name);
	list_sort(&list, by_name);
	return list;
}
