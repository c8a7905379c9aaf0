#include "stats/witnesses.h"

#include "stats/shares.h"

/* An offline CPU adds nothing, not even its time. */
void witnesses_add(struct witnesses *witnesses, const struct cpu *cpu, double seconds)
{
	if (!cpu->online)
		return;
	witnesses->seconds += seconds;
	average_add(&witnesses->sampled, &cpu->pct, cpu->margin, seconds);
	counts_add(&witnesses->tick, &cpu->tick);
	proc_stat_add(&witnesses->proc_stat, &cpu->proc_stat);
	witnesses->tick_seconds += cpu->tick.known ? seconds : 0;
	if (cpu->busy_ns != UNKNOWN) {
		witnesses->busy_seconds += (double)cpu->busy_ns / 1e9;
		witnesses->scheduled_seconds += seconds;
	}
	witnesses->missed = count_sum(witnesses->missed, cpu->missed);
	witnesses->throttled = count_sum(witnesses->throttled, cpu->throttled);
}

void witnesses_merge(struct witnesses *sum, const struct witnesses *part)
{
	average_merge(&sum->sampled, &part->sampled);
	counts_add(&sum->tick, &part->tick);
	proc_stat_add(&sum->proc_stat, &part->proc_stat);
	sum->seconds += part->seconds;
	sum->tick_seconds += part->tick_seconds;
	sum->busy_seconds += part->busy_seconds;
	sum->scheduled_seconds += part->scheduled_seconds;
	sum->missed += part->missed;
	sum->throttled += part->throttled;
}

struct shares witnesses_tick(const struct witnesses *witnesses, int tick_hz, double *margin)
{
	double due =
		fmax(witnesses->tick_seconds * tick_hz, (double)counts_total(&witnesses->tick));
	struct shares shares = { .known = witnesses->tick.known && tick_hz > 0 && due > 0 };

	*margin = NAN;
	if (!shares.known)
		return shares;
	shares.pct[CLASS_IDLE] = 100;
	for (int i = 0; i < CLASS_IDLE; i++) {
		shares.pct[i] = 100 * (double)witnesses->tick.n[i] / due;
		shares.pct[CLASS_IDLE] = fmax(0, shares.pct[CLASS_IDLE] - shares.pct[i]);
	}
	for (int i = 0; i < CLASS_COUNT; i++)
		*margin = fmax(*margin, wilson_margin(shares.pct[i] / 100, due));
	return shares;
}
