/* A span's banks, and the programs of a plain count. */
#pragma once

#include "bpf/common/histogram.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/spans/span_counters.h"
#include "bpf/spans/spans.h"

#ifdef COUNTS_EVERY_TASK
#define passes_filters() true
#else
#include "bpf/common/filter.bpf.h"
#endif

__u64 last_hit_ns;

MAPPED_ARRAY(span_banks, struct span_bank); /* by shard and bank */

static __always_inline struct span_bank *bank_of(const struct scope *scope)
{
	return element(&span_banks, scope->cpu % HIST_SHARDS * 2 + scope->bank);
}

#define IN_BANK(action)                                   \
	do {                                              \
		struct scope scope;                       \
		if (!scope_enter(&scope))                 \
			break;                            \
		struct span_bank *bank = bank_of(&scope); \
		if (bank)                                 \
			action;                           \
		scope_leave(&scope);                      \
	} while (0)

static __always_inline void count_hit(struct scope *scope, struct span_bank *bank)
{
	if (!(scope->flags & CPU_STREAMED) || !passes_filters())
		return;

	__u64 now = bpf_ktime_get_ns(), last = __sync_lock_test_and_set(&last_hit_ns, now);

	hist_add(&bank->ns, now > last ? now - last : 0);
}

static __always_inline void hit(void)
{
	IN_BANK(count_hit(&scope, bank));
}

/* These return 1, since 0 would hide the event from every perf user on the machine. */
#define SHARING(section, name, action)   \
	SEC(section) int name(void *ctx) \
	{                                \
		METERED(action);         \
		return 1;                \
	}

PROGRAM("raw_tp", raw_hit, hit())
SHARING("tracepoint", fields_hit, hit())
