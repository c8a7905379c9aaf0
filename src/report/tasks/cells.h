/* The values of the task table's columns, and how each is written. columns.c pairs them. */
#pragma once

#include "report/tasks/columns.h"

typedef double entry_value(const struct task_entry *entry);
typedef int entry_comparison(const struct task_entry *a, const struct task_entry *b);
typedef void entry_format(struct cells *out, const struct task_cell *cell);

entry_value value_pid, value_parent, value_count, value_priority, value_state, value_last_cpu,
	value_cpu, value_own_cpu, value_margin, value_user, value_kernel, value_guest,
	value_sampled, value_runnable, value_user_samples, value_kernel_samples, value_resident,
	value_read, value_written, value_raised, value_received, value_life, value_net_in,
	value_net_out, value_growth;
entry_comparison order_user, order_cgroup, order_name;
entry_format as_integer, as_count, as_rate, as_percent, as_part_of_frame, as_run_time, as_split,
	as_guest, as_margin, as_bytes, as_byte_rate, as_change_rate, as_part_of_memory, as_user,
	as_state, as_time, as_cgroup, as_command;
