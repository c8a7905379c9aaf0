/* Goes on with an unwind that had met an unread file, by the same steps, from its dump. */
#define FROM_DUMP
#include "bpf/common/shared.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/unwind/native.bpf.h"

__noinline int unwind_some(struct unwind *unwind)
{
	if (unwind)
		unwind_native(unwind);
	return 0;
}

/* Run by the collector. Returns whether it could: not beneath two other unwinds. */
SEC("raw_tp") int finish_unwind(void *ctx)
{
	struct unfinished_unwind *given = element(&unfinished, 0);
	struct unwind *unwind = given ? unwind_begin() : NULL;

	if (!unwind)
		return false;
	bpf_probe_read_kernel(unwind, sizeof(given->record) + sizeof(given->frames),
			      &given->record);
	bpf_probe_read_kernel(&unwind->at, sizeof(unwind->at), &given->dump.at);
	forget_mappings(unwind);
	unwind->deep = true;
	unwind->record.outcome = UNWIND_GOING;
	for (int turn = 0; turn <= INTERPRETER_FRAMES_MAX / STEPS_AT_ONCE; turn++)
		unwind_some(unwind);
	bpf_probe_read_kernel(&given->record, sizeof(given->record) + sizeof(given->frames),
			      unwind);
	unwind_end(unwind);
	return true;
}
