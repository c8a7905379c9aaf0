#include "collect/bpf/row_buffers.h"

#include "base/clock.h"
#include "collect/bpf/banks.h"

/* The programs do not wake us, which would take an IPI. */
#define LOOK_NS (25 * NS_PER_MS)
#define BUSY_LOOK_NS (4 * NS_PER_MS)
#define BUSY_NS NS_PER_SEC

struct buffered_rows buffered_rows_for(struct kernel *kernel)
{
	return (struct buffered_rows){ kernel,
				       16384 + 256 * MIN(kernel->constants.cpu_limit, 256) };
}

void buffered_rows_arm(struct buffered_rows *rows)
{
	rows->shared->in_use[!kernel_bank(rows->kernel)] = !rows->in_use;
}

bool buffered_rows_turn(struct buffered_rows *rows, uint32_t crowded, uint64_t *next)
{
	unsigned bank = kernel_bank(rows->kernel);
	bool turns =
		__atomic_load_n(&rows->shared->rows[rows->in_use], __ATOMIC_RELAXED) >= crowded;
	uint64_t now = clock_now();

	if (turns) {
		__atomic_store_n(&rows->shared->in_use[bank], !rows->in_use, __ATOMIC_SEQ_CST);
		banks_await(rows->kernel, bank);
		rows->busy_until = now + BUSY_NS;
	}
	*next = now + (now < rows->busy_until ? BUSY_LOOK_NS : LOOK_NS);
	return turns;
}

void slots_drain(__u64 *tags, size_t first, size_t count, slot_visitor *visit, void *context)
{
	for (size_t slot = first; slot < first + count; slot++) {
		if (!tags[slot])
			continue;
		visit(context, slot);
		tags[slot] = 0;
	}
}

void buffered_rows_drain(struct buffered_rows *rows, slot_visitor *visit, void *context,
			 struct rest_bytes *rest)
{
	unsigned left = rows->in_use;

	if (rows->shared->rows[left])
		slots_drain(rows->tags, (size_t)left * rows->slots, rows->slots, visit, context);
	for (int followed = 0; followed < 2; followed++) {
		rest_add(rest, followed, rows->shared->rest[left][followed]);
		rows->shared->rest[left][followed] = 0;
	}
	rows->shared->rows[left] = 0;
	rows->in_use = !left;
}
