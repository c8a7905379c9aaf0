#include "collect/tasks/rows.h"

#include "stats/interrupts.h"

/* For a task that ran on several CPUs, whose weights are not kept by CPU. */
static struct scale mean_scale(const struct reading *reading)
{
	struct scale mean = { 0 };
	double cpus = 0, pct = 0, weight = 0;

	list_each(cpu, &reading->frame->cpus) {
		struct scale scale = reading->scales[cpu->cpu];

		if (!cpu->pct.known)
			continue;
		cpus++;
		mean.samples += scale.samples;
		mean.spread = hypot(mean.spread, scale.spread);
		mean.busy += scale.busy;
		mean.design_effect += scale.design_effect * scale.busy;
		mean.samples_irqs = scale.samples_irqs;
		if (scale.pct_per_weight > 0) {
			pct += shares_busy(&cpu->pct);
			weight += shares_busy(&cpu->pct) / scale.pct_per_weight;
		}
	}
	mean.pct_per_weight = weight > 0 ? pct / weight : 0;
	mean.design_effect = mean.busy > 0 ? mean.design_effect / mean.busy : 1;
	mean.samples /= fmax(cpus, 1);
	return mean;
}

struct row_maker row_maker_for(const struct reading *reading)
{
	return (struct row_maker){ reading, mean_scale(reading) };
}

static void copy_name(char *to, const __u64 *from)
{
	memcpy(to, from, COMM_SIZE - 1);
}

/* As ps has it. */
static char state_letter(const struct task_row *row)
{
	if (row->flags & ROW_EXITING)
		return 'X';
	if (row->state & PARKED)
		return 'P';
	if (row->state & (STOPPED | TRACED))
		return row->state & TRACED ? 't' : 'T';
	if (row->state & ASLEEP_DEEPLY)
		return row->state & NO_LOAD ? 'I' : 'D';
	return row->state & ASLEEP ? 'S' : 'R';
}

/* Of all the time for which it had a CPU. Its run time may lack that of interrupts and softirqs. */
static double part_in_irqs(const struct reading *reading, const struct task *task,
			   const struct row_counts *raw)
{
	double had = (double)raw->runtime_ns, irq = (double)raw->irq_ns;

	if (reading->frame->system.irq_accounting)
		had += irq + (task->kthread ? 0
					    : task->pct.pct[CLASS_SOFTIRQ] * 1e7 *
						      reading->frame->seconds);
	return irq > 0 ? irq / fmax(had, irq) : 0;
}

/* Samples on one CPU take that CPU's scale, so that its tasks add up to it. */
static void estimate(const struct row_maker *maker, struct task *task, const struct row_counts *raw)
{
	const struct scale *scales = maker->reading->scales;
	struct scale scale = task->cpus.n == 1 ? scales[task->cpus.v[0]] : maker->machine_scale;
	bool sampled = !task->cpus.n && scales[task->last_cpu].samples > 0;
	bool ticked = kernel_has(maker->reading->kernel, SOURCE_TICK);
	bool counts_io = kernel_has(maker->reading->kernel, FEATURE_DISK_IO);
	uint64_t weight[CLASS_IDLE];

	list_each(cpu, &task->cpus) {
		sampled |= scales[*cpu].samples > 0;
		ticked &= !cpuset_has(&maker->reading->kernel->machine.nohz_full, *cpu);
	}
	/* A task that ran on several CPUs has the slow timer's error of each one that dozed. */
	if (task->cpus.n > 1)
		list_each(cpu, &task->cpus)
			scale.dozing_margin =
				hypot(scale.dozing_margin, scales[*cpu].dozing_margin);
	memcpy(weight, raw->weight, sizeof(weight));
	task->margin = NAN;
	if (sampled && scale.samples > 0)
		shares_of_task(task, weight, scale);
	if (task->pct.known)
		interrupts_take_from_task(&task->pct, part_in_irqs(maker->reading, task, raw),
					  scale.samples_irqs);
	/* These are the kernel's own counts, and need no sample. */
	task->runtime_ns =
		kernel_has(maker->reading->kernel, SOURCE_TICK) ? raw->runtime_ns : UNKNOWN;
	task->utime_ns = ticked ? raw->utime_ns : UNKNOWN;
	task->stime_ns = ticked ? raw->stime_ns : UNKNOWN;
	task->read_bytes = counts_io ? raw->read_bytes : UNKNOWN;
	task->write_bytes = counts_io ? raw->write_bytes : UNKNOWN;
	task->runnable_ns =
		kernel_has(maker->reading->kernel, FEATURE_RUN_DELAY) ? raw->runnable_ns : UNKNOWN;
}

/* `cpus` is NULL for a task that slept through the frame. */
static struct candidate row_of_counts(const struct row_maker *maker, const struct row_counts *raw,
				      const __u64 *cpus, int last_cpu, uint32_t flags)
{
	const struct kernel *kernel = maker->reading->kernel;
	struct candidate row = { .flags = flags };
	struct task *task = &row.task;

	for (unsigned word = 0; cpus && word < kernel->constants.mask_words; word++)
		for (uint64_t bits = cpus[word]; bits; bits &= bits - 1)
			*list_add(maker->reading->arena, &task->cpus) =
				(int)word * 64 + __builtin_ctzll(bits);
	task->last_cpu = last_cpu;
	task->process_ns = UNKNOWN;
	task->kthread = flags & ROW_KTHREAD;
	task->command = flags & ROW_TAGGED;
	task->descendant = task->command && kernel->follows_children;
	task->exited = kernel_has(kernel, FEATURE_EXITS) ? raw->exited : UNKNOWN;
	task->samples.known = true;
	memcpy(task->samples.n, raw->samples, sizeof(raw->samples));
	task->ipi_raised = kernel_has(kernel, FEATURE_IPI_RAISE) ? raw->ipi_raised : UNKNOWN;
	task->ipi_received = kernel_has(kernel, FEATURE_IPI_ENTRY) ? raw->ipi_received : UNKNOWN;
	task->has_network =
		maker->reading->frame->settings.io && kernel_has(kernel, FEATURE_CONNECTIONS);
	task->received_bytes = raw->received_bytes;
	task->sent_bytes = raw->sent_bytes;
	estimate(maker, task, raw);
	return row;
}

struct candidate row_of_thread(const struct row_maker *maker, const struct task_key *key,
			       const struct task_row *raw, bool ran)
{
	static const struct row_counts nothing;
	struct candidate row = row_of_counts(maker, ran ? &raw->counts : &nothing,
					     ran ? raw->cpus : NULL, raw->last_cpu, raw->flags);
	struct task *task = &row.task;

	task->kind = raw->tid ? TASK_THREAD : TASK_FOREIGN;
	task->pid = row_id(raw->pid);
	task->tid = row_id(raw->tid);
	task->ppid = row_id(raw->ppid);
	task->start_ns = (int64_t)(key->start_ns - maker->reading->origin);
	task->uid = raw->uid;
	task->prio = raw->prio;
	task->ancestor = NONE;
	task->thread_count = raw->threads < THREADS_UNTOLD ? raw->threads : NONE;
	task->total_ns = raw->total_ns;
	task->state[0] = state_letter(raw);
	copy_name(task->comm, raw->comm);
	copy_name(task->process, raw->leader_comm);
	row.cgroup = raw->cgroup;
	row.kernel_tid = key->kernel_tid;
	return row;
}

struct candidate row_of_short_lived(const struct row_maker *maker,
				    const struct short_lived_key *key, const struct task_row *raw)
{
	struct candidate row =
		row_of_counts(maker, &raw->counts, raw->cpus, raw->last_cpu, key->flags);
	struct task *task = &row.task;

	task->kind = key->flags & ROW_FOREIGN ? TASK_FOREIGN : TASK_SHORT_LIVED;
	task->pid = task->tid = NONE;
	task->ppid = row_id(key->ppid);
	task->threads = key->flags & ROW_THREAD;
	task->start_ns = NO_TIME;
	task->uid = key->uid;
	task->ancestor = row_id(key->ancestor);
	task->prio = task->thread_count = NONE;
	task->total_ns = UNKNOWN;
	task->state[0] = 'X';
	copy_name(task->comm, key->comm);
	copy_name(task->process,
		  task->threads && raw->leader_comm[0] ? raw->leader_comm : key->comm);
	row.cgroup = key->cgroup;
	return row;
}
