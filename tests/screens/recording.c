/* Writes a made-up recording: recording CPUS FRAMES [TASKS]. It needs no privilege. */
#include "base/text.h"
#include "io/json/json.h"
#include "stats/verdict.h"
#include "tests/unit/generate.h"

/* Counted from 1, as on the screen. */
#define DETAIL_FRAME 2
#define DROP_FRAME 4
#define FIRST_TICK_FRAME 6

static void put(struct message *message)
{
	json_write(stdout, message, NULL);
	message_drop(message);
}

/* The last CPU runs in step with the tick. */
static void add_load(struct message *message, struct random *random, int tasks)
{
	static const char *const names[] = { "\033[2J\n日本\xe6\x97", "worker", "cc1",
					     "e\u0301tude\u202e", "postgres" };
	struct frame *frame = &message->frame;
	int cpus = (int)frame->cpus.n;

	list_each(cpu, &frame->cpus) {
		bool last = cpu->cpu == cpus - 1;

		generate_load(cpu, random, last ? 0.8 : cpu->cpu % 7 / 10.0, last ? 0.2 : 0.1);
		if (last) {
			cpu->proc_stat = (struct proc_stat){ true, .column[STAT_SYSTEM] = 100 };
			cpu->tick = (struct counts){ true, .n[CLASS_KERNEL] = GENERATED_TICK_HZ };
		}
		frame->unattributed.n[CLASS_IDLE] += cpu->samples.n[CLASS_IDLE];

		struct task *task =
			generate_task(message, cpu, 5000 + cpu->cpu,
				      last ? "mixer" : names[cpu->cpu % COUNT_OF(names)]);

		task->cmdline = last ? "mixer --rate 48000 \033]0;title\a" : NULL;
	}
	for (int i = cpus; i < tasks; i++)
		generate_task(
			message,
			&(struct cpu){ .samples.known = true, .pct.known = true, .margin = 0.4 },
			5000 + i, "sleeper");
}

/* CPU 0 has had 300 IPIs though it is isolated. */
static void add_hits(struct message *message)
{
	struct ipi *ipi = &message->frame.ipi;

	for (int i = 0; i < HITS_MAX; i++)
		*list_add(&message->arena, &ipi->isolated_hits) =
			(struct sender){ 77,   77, "intruder",	CONTEXT_TASK,
					 1,    0,  REASON_CALL, "do_flush_tlb_all",
					 NULL, 1,  1000000 * i };
	ipi->isolated_hits_rest = 300 - HITS_MAX;
}

static void add_ring(struct message *message, int number)
{
	struct ring *ring = list_add(&message->arena, &message->frame.rings);
	uint64_t dropped = number == DROP_FRAME ? 13900 : 0,
		 total = number >= DROP_FRAME ? 13900 : 0;

	*ring = (struct ring){ "perf:8812",
			       "perf",
			       "perf",
			       "every event",
			       dropped ? "raise its buffer with -m" : NULL,
			       RING_PERF,
			       8812,
			       512 << 10,
			       .produced = 40000,
			       .delivered = UNKNOWN,
			       .dropped = dropped,
			       .pending = UNKNOWN,
			       .dropped_total = total,
			       .bytes = 2560000,
			       .fill_pct = dropped ? 100 : 12.5 };
	*list_add(&message->arena, &ring->cpus) =
		(struct ring_cpu){ 0, 40000, dropped, 0, total, 0, ring->fill_pct };
	*list_add(&message->arena, &ring->events) =
		(struct ring_event){ "block:block_rq_issue", 40000, dropped, total, 0 };
}

static struct hist made_up_hist(struct arena *arena, unsigned first)
{
	uint64_t counts[256] = { 0 };
	struct hist hist = { 0 };

	for (unsigned i = 0; i < 5; i++) {
		counts[first + 8 * i] = 400 >> i;
		hist.sum += counts[first + 8 * i] * (hist.max = hist_bucket(first + 8 * i).low);
	}
	hist_fill(&hist, arena, counts, COUNT_OF(counts));
	return hist;
}

static void add_span(struct message *message)
{
	struct span *span = list_add(&message->arena, &message->frame.spans);
	struct hist ns = made_up_hist(&message->arena, 140);
	struct span_task caller = {
		5001, 5001, "worker", ns.count, ns.sum, ns.max, message->frame.start_ns
	};

	*span = (struct span){ "syscall:fsync", .kind = SPAN_SYSCALL,
			       .seconds = 1,	.count = ns.count,
			       .errors = 2,	.longest_silence_ns = UNKNOWN,
			       .ns = ns };
	*list_add(&message->arena, &span->tasks) = caller;
	*list_add(&message->arena, &span->slowest) = caller;
}

static void add_stacks(struct message *message)
{
	static const struct {
		struct stack stack;
		const char *frames;
	} rows[] = {
		{ { 5001, 5001, 1, NONE, .comm = "worker", { 240 } }, "_start;main;mix;resample" },
		{ { 5001, 5001, 1, NONE, .comm = "worker", { 90 } },
		  "_start;main;mix;write;ksys_write;kernel_write" },
		{ { 5001, 5001, 1, NONE, .comm = "worker", { 40 } }, "_start;main;mix" },
		{ { 5001, 5001, 1, NONE, .comm = "worker", { 3 } }, "_start;main;\033[2Jlog" },
		{ { 5001, 5001, 1, CUT_NOT_READ, .comm = "worker", { 20 } }, "resample" },
		{ { 17, 17, 0, NONE, .comm = "kswapd0", { 60 } }, "kthread;kswapd" },
	};
	struct frame_sum sum = { 0 };

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		generate_stack(&sum, rows[i].stack, rows[i].frames);
	message->frame.stacks = stack_sets_copy(&sum.frame.stacks, &message->arena);
	frame_sum_clear(&sum);
}

static void add_waits(struct message *message)
{
	const struct thread worker = { 5001, 5001, "worker" };
	const struct wait rows[] = {
		{ worker,
		  STATE_BLOCKED,
		  BLOCK_DISK,
		  "fsync",
		  NULL,
		  { CULPRIT_INTERRUPT, NONE, NONE, "nvme0q1" },
		  false,
		  .count = 212,
		  470000000,
		  41000000 },
		{ worker,
		  STATE_RUNNABLE,
		  NONE,
		  NULL,
		  NULL,
		  { CULPRIT_TASK, 5000, 5000, "\033[2J" },
		  false,
		  .count = 95,
		  52000000,
		  4000000 },
		{ { 5000, 5000, "\033[2J" },
		  STATE_THROTTLED,
		  NONE,
		  NULL,
		  "/batch",
		  NO_CULPRIT,
		  false,
		  .count = 10,
		  250000000,
		  25000000 },
		{ { 77, 77, "intruder" },
		  STATE_BLOCKED,
		  BLOCK_UNINTERRUPTIBLE,
		  "page_fault",
		  NULL,
		  NO_CULPRIT,
		  true,
		  .count = 0,
		  1000000000,
		  93000000000 },
	};
	struct frame_sum sum = { 0 };

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		generate_wait(&sum, rows[i]);
	message->frame.waits = waits_copy(&sum.frame.waits, &message->arena);
	message->frame.waits.delays =
		(struct wake_delays){ true, NO_SUBJECT, made_up_hist(&message->arena, 80), worker,
				      message->frame.start_ns };
	frame_sum_clear(&sum);
}

static void add_noise_row(struct frame_sum *sum, int cpu, struct noise_cause cause, uint64_t count,
			  uint64_t each_ns)
{
	struct noise_row row = { cpu,
				 { 5000 + cpu, 5000 + cpu, "worker" },
				 .cause = cause,
				 .count = count,
				 .ns = count * each_ns,
				 .max_ns = 3 * each_ns };

	row.octaves[noise_octave_of(each_ns)] = count - 1;
	row.octaves[noise_octave_of(row.max_ns)]++;
	noise_count(sum, &row);
	row.cpu = NONE;
	if (cpu == 1)
		noise_count(sum, &row);
}

/* Every CPU has the tick, and one in the middle has all of a device's interrupts. */
static void add_noise(struct message *message)
{
	struct noise_cause tick = NOISE_CAUSE(NOISE_TIMER, "tick_nohz_handler");
	struct noise_cause disk = NOISE_CAUSE(NOISE_IRQ, "nvme0q1");
	struct noise_step steps[] = { { tick, 9000 },
				      { NOISE_CAUSE(NOISE_SOFTIRQ, "TIMER"), 14000 },
				      { NOISE_CAUSE(NOISE_WORK, "vmstat_update"), 389000 } };
	struct frame_sum sum = { .frame.noise.known = true };
	int cpus = (int)message->frame.cpus.n;

	disk.irq = 36;
	for (int cpu = 0; cpu < cpus; cpu++)
		add_noise_row(&sum, cpu, tick, GENERATED_TICK_HZ, 4000 + 500 * (uint64_t)(cpu % 5));
	add_noise_row(&sum, cpus / 2, disk, 4400, 7000);
	add_noise_row(&sum, 1, steps[1].cause, 60, 5000);
	add_noise_row(&sum, 1, steps[2].cause, 50, 130000);
	noise_count_disturbance(&sum, &(struct disturbance){ 1,
							     { 5001, 5001, "worker" },
							     .start_ns = message->frame.start_ns,
							     .ns = 412000,
							     .steps = { steps, COUNT_OF(steps) } });
	message->frame.noise = noise_copy(&sum.frame.noise, &message->arena);
	frame_sum_clear(&sum);
}

static struct message *make_events(int64_t start)
{
	struct message *message = message_new(MSG_EVENTS);
	struct event raise = { start + 1000,	      .since_raise_ns = UNKNOWN,
			       .kind = EVENT_RAISE,   .cpu = 1,
			       .pid = 5001,	      .tid = 5001,
			       .reason = REASON_CALL, .comm = "worker" };
	struct event entry = { start + 3000,	    .since_raise_ns = 2000,
			       .kind = EVENT_ENTRY, .pid = NONE,
			       .tid = NONE,	    .reason = REASON_CALL,
			       .comm = "swapper/0" };

	*list_add(&message->arena, &raise.to) = 0;
	*list_add(&message->arena, &message->events) = raise;
	*list_add(&message->arena, &message->events) = entry;
	*list_add(&message->arena, &message->events) =
		(struct event){ start + 9000, start + 50000, .lost = 17, .kind = EVENT_GAP };
	return message;
}

static struct message *make_detail(int pid)
{
	struct message *message = message_new(MSG_DETAIL);

	message->detail = (struct detail){ { pid, NONE, NONE }, "mixer --rate 48000", 1, 1000 };
	*list_add(&message->arena, &message->detail.functions) =
		(struct hot_function){ "resample", "mixer", false, { 800 } };
	*list_add(&message->arena, &message->detail.functions) =
		(struct hot_function){ "snd_pcm_write", NULL, true, { 200 } };
	return message;
}

int main(int argc, char **argv)
{
	int numbers[] = { 2, 1, 0 };

	for (int i = 1; i < argc && i <= 3; i++)
		numbers[i - 1] = (int)strtol(argv[i], NULL, 10);

	int cpus = numbers[0];
	struct judge *judge = judge_new(cpus, GENERATED_TICK_HZ, false);
	struct random random = random_seeded(1);

	put(generate_header(cpus));
	for (int number = 1; number <= numbers[1]; number++) {
		struct message *message = generate_frame(cpus, (uint64_t)number - 1);

		if (number >= FIRST_TICK_FRAME)
			message->frame.source = (struct source){ SOURCE_TICK, GENERATED_TICK_HZ,
								 GENERATED_TICK_HZ };
		add_load(message, &random, numbers[2]);
		generate_all_to_all(message, 100);
		message->frame.ipi.handlers_known = true;
		message->frame.ipi.handler_ns[REASON_CALL] = made_up_hist(&message->arena, 50);
		if (number == 1)
			add_hits(message);
		add_ring(message, number);
		add_span(message);
		add_stacks(message);
		add_waits(message);
		add_noise(message);
		judge_frame(judge, &message->frame, &message->arena);
		put(make_events(message->frame.start_ns));
		put(message);
		if (number == DETAIL_FRAME)
			put(make_detail(5000 + cpus - 1));
	}
	judge_free(judge);
	return 0;
}
