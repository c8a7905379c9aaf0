/* From here on, a program that calls a helper that can wait for a lock does not compile. */
#pragma once

#pragma GCC poison bpf_map_update_elem bpf_map_delete_elem bpf_map_push_elem bpf_map_pop_elem
#pragma GCC poison bpf_ringbuf_reserve bpf_ringbuf_reserve_dynptr bpf_ringbuf_output
#pragma GCC poison bpf_spin_lock bpf_task_storage_get bpf_get_stackid bpf_trace_printk

/* In an interrupt, this unlocks through an IPI of our own making. */
#pragma GCC poison bpf_find_vma

/* And this can deadlock there, so a program that asks for it must be told whether it is safe. */
#ifndef READS_USER_MEMORY
#pragma GCC poison bpf_probe_read_user bpf_probe_read_user_str
#endif
