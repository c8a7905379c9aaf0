/* Made-up frames, for machines and faults that a test cannot have. */
#pragma once

#include "base/random.h"
#include "feed/message.h"
#include "model/sum.h"

#define GENERATED_TICK_HZ 250

struct message *generate_header(int cpus);
/* One second of jitter at 499 Hz, with every CPU idle and no tasks. */
struct message *generate_frame(int cpus, uint64_t seq);
/* What each witness would say of a CPU whose load keeps time with no clock. Shares are 0 to 1. */
void generate_load(struct cpu *cpu, struct random *random, double user, double kernel);
struct task *generate_task(struct message *message, const struct cpu *cpu, int pid,
			   const char *comm);
/* Adds one stack to a sum. Its frames are "outer;inner", and a kernel function's name begins with
 * k. */
void generate_stack(struct frame_sum *sum, struct stack stack, const char *frames);
void generate_stack_of(struct frame_sum *sum, int of, struct stack stack, const char *frames);
/* Adds a wait to a sum, and its time to its thread's wall. */
void generate_wait(struct frame_sum *sum, struct wait wait);
/* Every CPU interrupts every other `count` times. */
void generate_all_to_all(struct message *message, uint64_t count);
