#include "stats/shares.h"

#include "base/clock.h"

#define REDRAWS_PER_SECOND_MAX 512

double wilson_margin(double share, double samples)
{
	double z2 = Z_95 * Z_95, p = CLAMP(share, 0, 1);

	return 100 * Z_95 * sqrt(samples * p * (1 - p) + z2 / 4) / (samples + z2);
}

/* What one sample stands for, on average over their size; `otherwise` if there is none. */
static double mean_period(double size, double variance, double otherwise)
{
	return size > 0 && variance > 0 ? variance / size : otherwise;
}

double weight_samples(struct weight weight)
{
	double size = real(weight_size(weight));

	return size / mean_period(size, weight_variance(weight), 1);
}

/* A small share varies with the periods of its own samples, and a large one with the others'. */
double weight_margin(struct weight part, struct weight whole)
{
	double size = real(weight_size(part)), all = real(weight_size(whole)), share = size / all;
	double mean = mean_period(all, weight_variance(whole), 1);
	double own = mean_period(size, weight_variance(part), mean);
	double others =
		mean_period(all - size, weight_variance(whole) - weight_variance(part), mean);

	return wilson_margin(share, all / fmax((1 - share) * own + share * others, mean));
}

/* Each sample is taken to stand for the whole's variance over its size, which exact bytes lower. */
static double bytes_per_sample(struct weight weight)
{
	return (double)weight.excess * 1024 * 1024 / (double)MAX(weight.count, 1);
}

double weight_margin_of_bytes(struct weight part, struct weight whole)
{
	double share = (double)part.count / (double)whole.count;

	return wilson_reach(share,
			    (double)whole.count / fmax(bytes_per_sample(whole),
						       (1 - share) * bytes_per_sample(part)));
}

/* The upper end of the score interval of a Poisson count, which is the further one. */
double weight_bytes_reach(struct weight weight)
{
	double unit = bytes_per_sample(weight), z2 = Z_95 * Z_95;

	return unit * z2 / 2 + Z_95 * sqrt(unit * ((double)weight.count + unit * z2 / 4));
}

uint64_t jitter_period(struct random *random, int hz, uint64_t *mirror)
{
	double mean = (double)NS_PER_SEC / hz;
	double offset = JITTER_SPREAD * (2 * random_unit(random) - 1) * mean;
	uint64_t period = *mirror ? *mirror : (uint64_t)(mean + offset);

	*mirror = *mirror ? 0 : (uint64_t)(mean - offset);
	return period;
}

/*
 * At least 100 samples, and on a large machine long enough to keep the redraws under their limit.
 */
uint64_t jitter_hold_ns(int hz, int cpus)
{
	uint64_t hold = MAX(250 * NS_PER_MS, 100 * NS_PER_SEC / (uint64_t)hz);

	return MAX(hold, (uint64_t)cpus * NS_PER_SEC / REDRAWS_PER_SECOND_MAX);
}

/* Time that no busy sample stands for is idle, since an idle CPU may deliver none. */
void batches_add(struct batches *batches, const uint64_t *weight, uint64_t ns)
{
	double part[CLASS_COUNT], busy = 0;

	for (int i = 0; i < CLASS_IDLE; i++)
		busy += part[i] = (double)weight[i];

	double time = fmax((double)ns, busy + (double)weight[CLASS_IDLE]);
	double kernel = part[CLASS_KERNEL] + part[CLASS_SOFTIRQ];

	if (time <= 0)
		return;
	part[CLASS_IDLE] = time - busy;
	batches->count++;
	batches->time += time;
	batches->time_squared += time * time;
	batches->busy_squared += busy * busy;
	batches->kernel_squared += kernel * kernel;
	batches->kernel_busy += kernel * busy;
	for (int i = 0; i < CLASS_COUNT; i++) {
		batches->part[i] += part[i];
		batches->part_squared[i] += part[i] * part[i];
		batches->part_time[i] += part[i] * time;
	}
}

void observation_subtract(struct observation *seen, const struct observation *earlier)
{
	struct batches *sums = &seen->batches;

	seen->discarded_ns -= earlier->discarded_ns;
	seen->missed_ns -= earlier->missed_ns;
	seen->dozing.ns -= earlier->dozing.ns;
	seen->dozing.busy_ns -= earlier->dozing.busy_ns;
	seen->dozing.busy_weight -= earlier->dozing.busy_weight;
	sums->count -= earlier->batches.count;
	sums->time -= earlier->batches.time;
	sums->time_squared -= earlier->batches.time_squared;
	sums->busy_squared -= earlier->batches.busy_squared;
	sums->kernel_squared -= earlier->batches.kernel_squared;
	sums->kernel_busy -= earlier->batches.kernel_busy;
	for (int i = 0; i < CLASS_COUNT; i++) {
		seen->weight[i] -= earlier->weight[i];
		sums->part[i] -= earlier->batches.part[i];
		sums->part_squared[i] -= earlier->batches.part_squared[i];
		sums->part_time[i] -= earlier->batches.part_time[i];
	}
}

/* Student's t for 95%; beyond the table, the first term of its expansion around z. */
static double t_95(double freedom)
{
	static const double table[] = { 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306 };
	size_t index = (size_t)freedom - 1;

	return index < COUNT_OF(table) ? table[index] : Z_95 + 2.7 / freedom;
}

/* The t-interval of a ratio estimate, which lets the batches differ in length. */
static double spread_margin(const struct batches *s, int class)
{
	if (s->count < 2)
		return 0;

	double share = s->part[class] / s->time;
	double residual = s->part_squared[class] - 2 * share * s->part_time[class] +
			  share * share * s->time_squared;

	return fmin(50, 100 * t_95(s->count - 1) *
				sqrt(fmax(residual, 0) * s->count / (s->count - 1)) / s->time);
}

/*
 * The same interval for the kernel's share of the busy time, against what counting alone gives. A
 * load that comes and goes moves the first kind of margin, but not this one.
 */
static double split_design_effect(const struct batches *s, double period)
{
	double busy = s->time - s->part[CLASS_IDLE];
	double share = (s->part[CLASS_KERNEL] + s->part[CLASS_SOFTIRQ]) / busy;

	if (s->count < 2 || busy < period)
		return 1;

	/* With two or three batches, Student's own t would make one stray sample look like a
	 * storm. */
	double residual =
		s->kernel_squared - 2 * share * s->kernel_busy + share * share * s->busy_squared;
	double spread = 100 * t_95(fmax(s->count - 1, 3)) *
			sqrt(fmax(residual, 0) * s->count / (s->count - 1)) / busy;

	return fmax(1, pow(spread / wilson_margin(share, busy / period), 2));
}

static double busy_weight(const struct observation *seen)
{
	double busy = 0;

	for (int i = 0; i < CLASS_IDLE; i++)
		busy += (double)seen->weight[i];
	return busy;
}

/* A cycle count is no time: it only divides the time that the scheduler says was busy. */
static struct scale estimate_cycles(struct cpu *cpu, const struct observation *seen)
{
	double idle = fmin(100, 100 * (double)seen->idle_ns / (double)seen->wall_ns);
	double cycles = busy_weight(seen), busy = 100 - idle;
	double samples = (double)(counts_total(&cpu->samples) - cpu->samples.n[CLASS_IDLE]);
	struct scale scale = { cycles > 0 ? busy / cycles : 0, samples * 100 / fmax(busy, 1e-3) };

	cpu->pct =
		(struct shares){ true, .pct[CLASS_IDLE] = idle, .unseen = cycles > 0 ? 0 : busy };
	cpu->margin = 0.01; /* the smallest that can be written: no estimate is exact */
	for (int i = 0; i < CLASS_IDLE; i++) {
		double part = (double)seen->weight[i];

		cpu->pct.pct[i] = part * scale.pct_per_weight;
		cpu->margin = fmax(cpu->margin,
				   wilson_margin(part / fmax(cycles, 1), samples) * busy / 100);
	}
	return scale;
}

/*
 * In nanoseconds. Eleven samples would say little of a share's variance, but the scheduler tells
 * how much of that time was busy, and no share of it was more. One sample can still count for too
 * much.
 */
static double dozing_error(const struct dozing *dozing)
{
	double ns = (double)dozing->ns, busy = (double)dozing->busy_ns;
	double share = fmin(0.5, busy / fmax(ns, 1));

	return fmax(Z_95 * sqrt(ns * share * (1 - share) * (double)dozing->period_ns),
		    fabs((double)dozing->busy_weight - busy));
}

/*
 * Busy samples of two weights tell less of a split than as many of one weight would. This is Kish's
 * factor for that: the count, times the sum of the squared weights, over the square of their sum.
 */
static double dozing_design_effect(const struct observation *seen)
{
	double slow = (double)seen->dozing.busy_weight, fast = busy_weight(seen) - slow;
	double slow_period = (double)seen->dozing.period_ns, period = (double)seen->period_ns;

	if (slow <= 0)
		return 1;
	return (slow / slow_period + fast / period) * (slow * slow_period + fast * period) /
	       pow(slow + fast, 2);
}

struct scale shares_estimate(struct cpu *cpu, const struct observation *seen)
{
	if (seen->cycles)
		return estimate_cycles(cpu, seen);

	double period = (double)seen->period_ns, busy = busy_weight(seen);
	double idle = (double)seen->weight[CLASS_IDLE], unseen = (double)seen->missed_ns;
	double rest = (double)seen->wall_ns - (double)seen->discarded_ns - busy - idle - unseen;

	/*
	 * Time that no sample stands for. Up to two periods of it are the frame's edges, and are
	 * idle only as far as the CPU was. More is an idle CPU's silence, or a busy CPU's loss.
	 * A slow timer's edges are too long for that, and even out only if they are left alone.
	 */
	if (seen->dozing.ns) {
		idle = seen->idle_ns ? fmax(0, idle + rest) : idle;
	} else if (rest > 2 * period && !seen->idle_ns) {
		unseen += rest;
		cpu->missed += (uint64_t)(rest / period);
	} else if (rest > 2 * period) {
		idle += rest;
	} else if (rest > 0) {
		idle += fmin(rest, (double)seen->idle_ns);
	} else {
		/* The edges can also give too much. To mend one side alone would favour idle. */
		idle -= fmin(-rest, fmin(idle, (double)seen->idle_ns));
	}

	double covered = busy + idle + unseen, samples = (covered - unseen) / period;
	double binomial = 0, spread = 0;

	if (covered < period / 2) {
		cpu->unsampled = UNSAMPLED_TOO_SHORT;
		cpu->margin = NAN;
		return (struct scale){ 0 };
	}
	cpu->pct = (struct shares){ .known = true, .unseen = 100 * unseen / covered };
	for (int i = 0; i < CLASS_COUNT; i++) {
		cpu->pct.pct[i] =
			100 * (i == CLASS_IDLE ? idle : (double)seen->weight[i]) / covered;
		binomial = fmax(binomial, wilson_margin(cpu->pct.pct[i] / 100, samples));
		spread = fmax(spread, spread_margin(&seen->batches, i));
	}

	double dozing_margin = 100 * dozing_error(&seen->dozing) / covered;

	if (seen->dozing.ns)
		spread *= fmin(1, seen->batches.time / covered);
	cpu->margin = fmin(100, hypot(fmax(binomial, spread), dozing_margin));
	return (struct scale){ .pct_per_weight = 100 / covered,
			       .samples = samples,
			       .spread = spread,
			       .busy = 100 * busy / covered,
			       .design_effect = split_design_effect(&seen->batches, period) *
						dozing_design_effect(seen),
			       .dozing_margin = dozing_margin };
}

/* `weight` has the classes before CLASS_IDLE. The margin is that of its widest share. */
void shares_of_task(struct task *task, const uint64_t *weight, struct scale scale)
{
	task->pct = (struct shares){ .known = true };
	task->design_effect = fmax(1, scale.design_effect);
	for (int i = 0; i < CLASS_IDLE; i++)
		task->pct.pct[i] = (double)weight[i] * scale.pct_per_weight;

	/* A folded row can fill several CPUs, and is then a share of their time together. */
	double busy = shares_busy(&task->pct), cpus = fmax(1, ceil(busy / 100 - 0.05));

	task->margin = cpus * wilson_margin(busy / 100 / cpus, scale.samples * cpus);
	/* Batches are kept by CPU, not by task, so each task takes its part of their variance. */
	if (scale.busy > 0)
		task->margin = fmax(task->margin, scale.spread * sqrt(busy / scale.busy));
	for (int i = 0; i < CLASS_IDLE; i++)
		task->margin =
			fmax(task->margin, cpus * wilson_margin(task->pct.pct[i] / 100 / cpus,
								scale.samples * cpus));
	task->margin = hypot(task->margin, scale.dozing_margin);
}

double shares_split_reach(const struct task *task)
{
	double samples = (double)counts_total(&task->samples), busy = shares_busy(&task->pct);

	if (!(samples > 0 && busy > 0))
		return NAN;
	return wilson_reach(shares_split(&task->pct).pct[SPLIT_KERNEL] / busy,
			    samples / fmax(1, task->design_effect)) /
	       100;
}

double wilson_reach(double share, double samples)
{
	double z2 = Z_95 * Z_95, centre = (share * samples + z2 / 2) / (samples + z2);

	return 100 * fabs(centre - share) + wilson_margin(share, samples);
}
