/* The BPF object that follows threads through their waits, and its tables as we see them. */
#pragma once

#include "collect/bpf/object.h"

#include "bpf/common/open_files.h"
#include "bpf/common/thread_events.h"
#include "bpf/common/thread_logs.h"
#include "bpf/waits/waits.h"

struct wait_programs {
	struct kernel *kernel;
	struct waits_bpf *skeleton;
	struct object *object;
	struct wait_limits limits;

	/* The programs' own memory. Tags are by slot, as a table's sets lie side by side. */
	struct wait_control *control;
	__u64 *thread_tags, *row_tags, *quota_tags, *name_tags, *touched;
	struct thread_state *thread_states;
	struct wait_row *rows;
	struct raw_hist *delays;
	const struct wait_cpu *cpus;
	const struct site *sites;
	struct quota *quotas;
	struct quota_name *names;
	__u64 *lock_tags, *log_tags, *file_tags;
	struct lock *locks;
	struct thread_log *logs;
	struct open_file *files;
	const struct thread_event *events;
};

extern const struct object_hook wait_hooks[];

/* Returns an errno. It must be closed also after a failure. */
int wait_programs_load(struct wait_programs *programs, struct kernel *kernel, int max_tasks);
/* Attaches them, and has them look at every task but the COMMAND. Returns an errno. */
int wait_programs_start(struct wait_programs *programs, int command_pid);
/* Gives each thread that is waiting already its kernel stack, as the stack of that wait. */
void wait_programs_note_sites(const struct wait_programs *programs);
void wait_programs_close(struct wait_programs *programs);

/* Frees all logs. No call may be being explained. */
void wait_programs_forget_calls(const struct wait_programs *programs);
bool wait_programs_may_read(const struct wait_programs *programs,
			    const struct thread_state *thread_state); /* its memory */

/* What a thread was doing at the last flip. */
struct interval wait_programs_interval(const struct wait_programs *programs,
				       const struct thread_state *thread_state);
/* The lock that a thread is blocked on in that interval, or NULL. It is changing all the time. */
const struct lock *wait_programs_lock(const struct wait_programs *programs,
				      const struct interval *interval);
/* Whether the scheduler has switched to or from it unseen, since that interval began. */
bool wait_programs_lost_track(const struct wait_programs *programs,
			      const struct thread_state *thread_state,
			      const struct interval *interval);
/* The id of what a thread that is still blocked waits on, which it keeps from now on; or 0. */
uint64_t wait_programs_ask_file(const struct wait_programs *programs,
				struct thread_state *thread_state);
/* How a quota's clock stood at the last flip, which was at `flip_ns`. */
uint64_t wait_programs_quota_clock(const struct wait_programs *programs, uint32_t slot,
				   uint64_t flip_ns);
