#include "generate.h"

#include "base/text.h"
#include "model/frame.h"
#include "stats/shares.h"

#define START (INT64_C(1772373730) * 1000000000) /* 2026-03-01 14:02:10 UTC */

struct message *generate_header(int cpus)
{
	struct message *message = message_new(MSG_HEADER);

	message->header =
		(struct header){ 1, "0", "generated", "0", "none", GENERATED_TICK_HZ, START };
	for (int cpu = 0; cpu < cpus; cpu++)
		*list_add(&message->arena, &message->header.cpus) =
			(struct cpu_info){ cpu, cpu / 128 };
	return message;
}

struct message *generate_frame(int cpus, uint64_t seq)
{
	struct message *message = message_new(MSG_FRAME);
	struct frame *frame = &message->frame;

	*frame = (struct frame){
		.seq = seq,
		.start_ns = (int64_t)seq * 1000000000,
		.end_ns = (int64_t)(seq + 1) * 1000000000,
		.time = START + (int64_t)(seq + 1) * 1000000000,
		.seconds = 1,
		.cost = { 0.2, 0.6, 0.1 },
		.system = { { 1.5, 1.25, 0.75 }, 4200, 12 },
		.source = { SOURCE_JITTER, 499, 499 },
		.settings = { .delay = 1,
			      .hz = 499,
			      .reasons = ALL_REASONS,
			      .kinds = ALL_KINDS,
			      .stack_kinds = 1 << STACKS_OF_CPU },
		.memory = { true, UINT64_C(64) << 30, UINT64_C(41) << 30, UINT64_C(8) << 30,
			    UINT64_C(7) << 30 },
		.filtered.known = true,
		.unattributed.known = true,
	};
	for (int number = 0; number < cpus; number++)
		*list_add(&message->arena, &frame->cpus) = (struct cpu){
			.cpu = number,
			.online = true,
			.hz = 499,
			.unsampled = NONE,
			.cause = NONE,
			.suspect_tid = NONE,
			.samples = { true, .n[CLASS_IDLE] = 499 },
			.pct = { true, .pct[CLASS_IDLE] = 100 },
			.margin = wilson_margin(0, 499),
			.tick.known = true,
			.proc_stat = { true, .column[STAT_IDLE] = 100 },
		};
	return message;
}

/* A normal draw with the binomial's mean and variance. */
static uint64_t draw_count(struct random *random, double trials, double chance)
{
	double normal =
		sqrt(-2 * log(1 - random_unit(random))) * cos(2 * M_PI * random_unit(random));

	return (uint64_t)CLAMP(
		round(trials * chance + normal * sqrt(trials * chance * (1 - chance))), 0, trials);
}

static struct counts draw_counts(struct random *random, uint64_t trials, double user, double kernel)
{
	struct counts counts = { .known = true };

	counts.n[CLASS_USER] = draw_count(random, (double)trials, user);
	trials -= counts.n[CLASS_USER];
	counts.n[CLASS_KERNEL] =
		draw_count(random, (double)trials, user < 1 ? fmin(1, kernel / (1 - user)) : 0);
	counts.n[CLASS_IDLE] = trials - counts.n[CLASS_KERNEL];
	return counts;
}

void generate_load(struct cpu *cpu, struct random *random, double user, double kernel)
{
	struct observation seen = { .wall_ns = 1000000000, .period_ns = 1000000000 / 499 };
	uint64_t *column = cpu->proc_stat.column;
	double carry = random_unit(random); /* of the last reading's rounding */

	cpu->samples = draw_counts(random, 499, user, kernel);
	cpu->tick = draw_counts(random, GENERATED_TICK_HZ, user, kernel);
	cpu->busy_ns = (uint64_t)(1e9 * (user + kernel));
	cpu->runnable_ns = cpu->busy_ns / 20;
	for (int i = 0; i < CLASS_COUNT; i++)
		seen.weight[i] = cpu->samples.n[i] * seen.period_ns;
	shares_estimate(cpu, &seen);
	column[STAT_USER] =
		(uint64_t)((double)cpu->tick.n[CLASS_USER] * 100 / GENERATED_TICK_HZ + carry);
	column[STAT_SYSTEM] =
		(uint64_t)((double)cpu->tick.n[CLASS_KERNEL] * 100 / GENERATED_TICK_HZ + carry);
	column[STAT_IDLE] = (uint64_t)(100 * fmax(0, 1 - user - kernel) + carry);
}

struct task *generate_task(struct message *message, const struct cpu *cpu, int pid,
			   const char *comm)
{
	struct task *task = list_add(&message->arena, &message->frame.tasks);

	*task = (struct task){
		.pid = pid,
		.tid = pid,
		.ppid = 1,
		.ancestor = NONE,
		.thread_count = 1,
		.rss_bytes = (uint64_t)(pid % 97 + 1) << 20,
		.read_bytes = cpu->busy_ns / 1000,
		.write_bytes = cpu->busy_ns / 5000,
		.start_ns = -123456789012345,
		.uid = 1000,
		.user = "builder",
		.cgroup = "/system.slice/build.service",
		.state = "R",
		.prio = 120,
		.process_ns = UNKNOWN,
		.last_cpu = cpu->cpu,
		.samples = cpu->samples,
		.pct = cpu->pct,
		.margin = cpu->margin,
		.runtime_ns = cpu->busy_ns,
		.runnable_ns = cpu->busy_ns / 20,
		.total_ns = 61230000000,
		.utime_ns = cpu->tick.n[CLASS_USER] * (1000000000 / GENERATED_TICK_HZ),
		.stime_ns = cpu->tick.n[CLASS_KERNEL] * (1000000000 / GENERATED_TICK_HZ),
	};
	task->samples.n[CLASS_IDLE] = 0;
	task->pct.pct[CLASS_IDLE] = 0;
	text_copy(task->comm, COMM_SIZE, comm);
	text_copy(task->process, COMM_SIZE, comm);
	*list_add(&message->arena, &task->cpus) = cpu->cpu;
	return task;
}

void generate_stack(struct frame_sum *sum, struct stack stack, const char *frames)
{
	generate_stack_of(sum, STACKS_OF_CPU, stack, frames);
}

void generate_stack_of(struct frame_sum *sum, int of, struct stack stack, const char *frames)
{
	char *copy = xstrdup(frames), *rest = *frames ? copy : NULL;

	stack.call = NONE;
	for (const char *name; (name = strsep(&rest, ";"));) {
		struct function function = { name, *name == 'k' ? "kernel" : "app",
					     *name == 'k' ? FUNCTION_KERNEL : FUNCTION_NATIVE };

		stack.call = stacks_call(sum, stack.call, stacks_function(sum, &function));
	}
	stacks_count(sum, of, &stack);
	free(copy);
}

void generate_wait(struct frame_sum *sum, struct wait wait)
{
	struct wall wall = { wait.thread };

	wall.ns[wait.state] = wait.ns;
	sum->frame.waits.known = true;
	waits_count(sum, &wait);
	waits_count_wall(sum, &wall);
}

void generate_all_to_all(struct message *message, uint64_t count)
{
	struct frame *frame = &message->frame;
	int cpus = (int)frame->cpus.n, size = howmany(cpus, 64);
	struct ipi *ipi = &frame->ipi;

	if (size > 1)
		ipi_grid_init(&ipi->grid, &message->arena, size, howmany(cpus, size));
	list_each(cpu, &frame->cpus) {
		uint64_t each = count * (uint64_t)(cpus - 1);

		cpu->ipi.all = cpu->ipi.by_reason[REASON_CALL] =
			(struct ipi_counts){ each, each, each };
		cpu->ipi.handler_ns = each * 300;
		for (int to = 0; to < cpus; to++) {
			if (to == cpu->cpu)
				continue;
			if (size > 1)
				ipi->grid.counts.v[cpu->cpu / size].v[to / size] += count;
			/* As the kernel's tables would: some get a row, and the rest are summed. */
			if (ipi->flows.n == (size_t)4 * FLOWS_MAX) {
				ipi->flows_rest += count;
				ipi->senders_rest += count;
				continue;
			}
			*list_add(&message->arena, &ipi->flows) =
				(struct flow){ cpu->cpu, to, REASON_CALL, count };
			*list_add(&message->arena, &ipi->senders) =
				(struct sender){ 100000 + cpu->cpu,
						 100000 + cpu->cpu,
						 "worker",
						 CONTEXT_TASK,
						 cpu->cpu,
						 to,
						 REASON_CALL,
						 "flush_tlb_func",
						 "on_each_cpu_cond_mask+0x24",
						 count,
						 NO_TIME };
		}
	}
	ipi_lists_cap(ipi);
}
