WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wvla -Wno-unused-parameter -Wno-missing-field-initializers \
	$(WERROR)

# Skeletons are generated code, so they count as system headers.
AM_CPPFLAGS = -D_GNU_SOURCE -DTHEMES_DIR='"$(themesdir)"' -I$(srcdir)/src -I$(srcdir) \
	-isystem skeletons \
	$(LIBBPF_CFLAGS) $(LIBELF_CFLAGS) $(LIBDW_CFLAGS) $(NCURSES_CFLAGS) $(JSON_CFLAGS) \
	$(INIH_CFLAGS) $(ZSTD_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
LDADD = libsampletop.a $(LIBBPF_LIBS) $(LIBDW_LIBS) $(LIBELF_LIBS) $(NCURSES_LIBS) $(JSON_LIBS) \
	$(INIH_LIBS) $(ZSTD_LIBS) -liberty -lm

bin_PROGRAMS = sampletop
sampletop_SOURCES = src/main.c

# All but main(), so that tests can link it.
noinst_LIBRARIES = libsampletop.a
nodist_libsampletop_a_SOURCES = builtin_themes.c builtin_page.c syscall_names.c
libsampletop_a_SOURCES = \
	src/cli/command.c src/cli/command.h \
	src/comparison.c src/comparison.h \
	src/feed/aid_choice.c src/feed/aid_choice.h \
	src/feed/aids.c src/feed/aids.h \
	src/cli/combinations.c src/cli/combinations.h \
	src/cli/config.c src/cli/config.h \
	src/cli/flags.c src/cli/flags.h \
	src/loop.c src/loop.h \
	src/monitor.c src/monitor.h \
	src/cli/options.c src/cli/options.h \
	src/cli/settle.c src/cli/settle.h \
	src/cli/files.c src/cli/files.h \
	src/watchdog.c src/watchdog.h \
	src/base/clock.h \
	src/base/cpuset.c src/base/cpuset.h \
	src/base/date.c src/base/date.h \
	src/base/error.c src/base/error.h \
	src/base/file.c src/base/file.h \
	src/base/hist.c src/base/hist.h \
	src/base/ini_file.c src/base/ini_file.h \
	src/base/map.c src/base/map.h \
	src/base/memory.c src/base/memory.h \
	src/base/login.c src/base/login.h \
	src/base/output.c src/base/output.h \
	src/base/path_walk.c src/base/path_walk.h \
	src/base/owner.c src/base/owner.h \
	src/base/parse.c src/base/parse.h \
	src/base/random.h \
	src/base/signals.h \
	src/base/text.c src/base/text.h \
	src/collect/cgroup.c src/collect/cgroup.h \
	src/collect/collection.c src/collect/collection.h \
	src/collect/details.c \
	src/collect/frames.c src/collect/frames.h \
	src/collect/instrument.h \
	src/collect/instruments.c \
	src/collect/live.c src/collect/live.h \
	src/collect/machine.c src/collect/machine.h \
	src/collect/noise/names.c src/collect/noise/names.h \
	src/collect/noise/noise.c \
	src/collect/noise/programs.c src/collect/noise/programs.h \
	src/collect/plan.c src/collect/plan.h \
	src/collect/pressure.c src/collect/pressure.h \
	src/collect/bpf/access.c src/collect/bpf/access.h \
	src/collect/bpf/banks.c src/collect/bpf/banks.h \
	src/collect/bpf/features.c src/collect/bpf/features.h \
	src/collect/bpf/hazards.c src/collect/bpf/hazards.h \
	src/collect/bpf/hook_cost.c src/collect/bpf/hook_cost.h \
	src/collect/bpf/kernel.c src/collect/bpf/kernel.h \
	src/collect/bpf/loader.c src/collect/bpf/loader.h \
	src/collect/bpf/object.c src/collect/bpf/object.h \
	src/collect/bpf/owners.h \
	src/collect/bpf/row_buffers.c src/collect/bpf/row_buffers.h \
	src/collect/bpf/tracefs.c src/collect/bpf/tracefs.h \
	src/collect/bpf/types.c src/collect/bpf/types.h \
	src/collect/disks/dirtiers.c src/collect/disks/dirtiers.h \
	src/collect/disks/disk_stacks.c \
	src/collect/disks/disks.c \
	src/collect/disks/diskstats.c src/collect/disks/diskstats.h \
	src/collect/disks/file_rows.c src/collect/disks/file_rows.h \
	src/collect/ipis/audit.c src/collect/ipis/audit.h \
	src/collect/ipis/ipis.c \
	src/collect/ipis/programs.c src/collect/ipis/programs.h \
	src/collect/ipis/raise_stacks.c \
	src/collect/rings/ftrace.c src/collect/rings/ftrace.h \
	src/collect/rings/others.c \
	src/collect/rings/own.c \
	src/collect/rings/own_buffers.c src/collect/rings/own_buffers.h \
	src/collect/rings/perf.c src/collect/rings/perf.h \
	src/collect/rings/tracker.c src/collect/rings/tracker.h \
	src/collect/samples/cost.c src/collect/samples/cost.h \
	src/collect/samples/cpus.c src/collect/samples/cpus.h \
	src/collect/samples/events.c src/collect/samples/events.h \
	src/collect/samples/guard.c src/collect/samples/guard.h \
	src/collect/samples/observe.c src/collect/samples/observe.h \
	src/collect/samples/sampler.c src/collect/samples/sampler.h \
	src/collect/samples/samples.c \
	src/collect/samples/sources.c src/collect/samples/sources.h \
	src/collect/spans/catalog.c src/collect/spans/catalog.h \
	src/collect/spans/counters.c src/collect/spans/counters.h \
	src/collect/spans/libpfm.c src/collect/spans/libpfm.h \
	src/collect/spans/accounts.c src/collect/spans/accounts.h \
	src/collect/spans/pairs.c src/collect/spans/pairs.h \
	src/collect/spans/probe.c src/collect/spans/probe.h \
	src/collect/spans/spans.c \
	src/collect/spans/trap_guard.c src/collect/spans/trap_guard.h \
	src/collect/spans/uprobes.c src/collect/spans/uprobes.h \
	src/collect/spans/user_files.c src/collect/spans/user_files.h \
	src/collect/spans/user_probe.c src/collect/spans/user_probe.h \
	src/collect/sites/function_exits.c src/collect/sites/function_exits.h \
	src/collect/sites/function_names.c src/collect/sites/function_names.h \
	src/collect/sites/site_plan.c src/collect/sites/site_plan.h \
	src/collect/sites/sites.c src/collect/sites/sites.h \
	src/collect/sites/usdt_notes.c src/collect/sites/usdt_notes.h \
	src/collect/sites/probe_rules.h src/collect/sites/arm64_rules.c src/collect/sites/x86_rules.c \
	src/collect/lines/dwarf_lines.c src/collect/lines/dwarf_lines.h \
	src/collect/lines/file_lines.c src/collect/lines/file_lines.h \
	src/collect/lines/locations.c src/collect/lines/locations.h \
	src/collect/lines/locator.c src/collect/lines/locator.h \
	src/collect/lines/source_frame.h \
	src/collect/memory/fault_timing.c src/collect/memory/fault_timing.h \
	src/collect/memory/growth.c src/collect/memory/growth.h \
	src/collect/memory/held_pages.c \
	src/collect/memory/memory.c \
	src/collect/memory/moved_pages.c src/collect/memory/moved_pages.h \
	src/collect/memory/stalls.c src/collect/memory/stalls.h \
	src/collect/network/connection_rows.c src/collect/network/connection_rows.h \
	src/collect/network/network.c \
	src/collect/network/sockets.c src/collect/network/sockets.h \
	src/collect/runtimes/go_rules.c src/collect/runtimes/go_rules.h \
	src/collect/runtimes/go_table.c src/collect/runtimes/go_table.h \
	src/collect/runtimes/interleave.c src/collect/runtimes/interleave.h \
	src/collect/runtimes/python_code.c src/collect/runtimes/python_code.h \
	src/collect/runtimes/python_file.c src/collect/runtimes/python_file.h \
	src/collect/runtimes/python_layouts.c src/collect/runtimes/python_layouts.h \
	src/collect/runtimes/python_lines.c src/collect/runtimes/python_lines.h \
	src/collect/runtimes/python_stage.c src/collect/runtimes/python_stage.h \
	src/collect/stacks/files.c src/collect/stacks/files.h \
	src/collect/stacks/kept_stacks.c src/collect/stacks/kept_stacks.h \
	src/collect/stacks/kernel_frames.c src/collect/stacks/kernel_frames.h \
	src/collect/stacks/late_names.c src/collect/stacks/late_names.h \
	src/collect/stacks/line_service.c src/collect/stacks/line_service.h \
	src/collect/stacks/memory_layout.c src/collect/stacks/memory_layout.h \
	src/collect/stacks/naming.c src/collect/stacks/naming.h \
	src/collect/stacks/profiler.c src/collect/stacks/profiler.h \
	src/collect/stacks/dumps.c src/collect/stacks/dumps.h \
	src/collect/stacks/stacks.c \
	src/collect/stacks/takers.c src/collect/stacks/takers.h \
	src/collect/stacks/unwinder.c src/collect/stacks/unwinder.h \
	src/collect/stacks/user_memory.c src/collect/stacks/user_memory.h \
	src/collect/stacks/warm_up.c src/collect/stacks/warm_up.h \
	src/collect/threads/activity.c src/collect/threads/activity.h \
	src/collect/threads/file_names.c src/collect/threads/file_names.h \
	src/collect/threads/holders.c src/collect/threads/holders.h \
	src/collect/threads/inquiries.c src/collect/threads/inquiries.h \
	src/collect/threads/places.c src/collect/threads/places.h \
	src/collect/threads/tables.c src/collect/threads/tables.h \
	src/collect/symbols/variables.c src/collect/symbols/variables.h \
	src/collect/symbols/demangle.c src/collect/symbols/demangle.h \
	src/collect/symbols/elf_file.c src/collect/symbols/elf_file.h \
	src/collect/symbols/finder.c src/collect/symbols/finder.h \
	src/collect/symbols/helper.c src/collect/symbols/helper.h \
	src/collect/symbols/jobs.c src/collect/symbols/jobs.h \
	src/collect/symbols/kernel_symbols.c src/collect/symbols/kernel_symbols.h \
	src/collect/symbols/modules.c src/collect/symbols/modules.h \
	src/collect/symbols/perf_map.c src/collect/symbols/perf_map.h \
	src/collect/symbols/plt.c src/collect/symbols/plt.h \
	src/collect/symbols/sandbox.c src/collect/symbols/sandbox.h \
	src/collect/symbols/symbol_loader.c src/collect/symbols/symbol_loader.h \
	src/collect/symbols/symbol_table.c src/collect/symbols/symbol_table.h \
	src/collect/symbols/symbolizer.c src/collect/symbols/symbolizer.h \
	src/collect/symbols/symbols.c src/collect/symbols/symbols.h \
	src/collect/tables/arm64.c \
	src/collect/tables/bare_code.c src/collect/tables/bare_code.h \
	src/collect/tables/capstone.c src/collect/tables/capstone.h \
	src/collect/tables/fdes.c src/collect/tables/fdes.h \
	src/collect/tables/flow.c src/collect/tables/flow.h \
	src/collect/tables/instructions.h \
	src/collect/tables/rule_ranges.h \
	src/collect/tables/stack_state.c src/collect/tables/stack_state.h \
	src/collect/tables/unwind_table.c src/collect/tables/unwind_table.h \
	src/collect/tables/x86.c \
	src/collect/tasks/control.c \
	src/collect/tasks/harvest.c src/collect/tasks/harvest.h \
	src/collect/tasks/known.c src/collect/tasks/known.h \
	src/collect/tasks/lookup.c src/collect/tasks/lookup.h \
	src/collect/tasks/memory.c src/collect/tasks/memory.h \
	src/collect/tasks/processes.c \
	src/collect/tasks/renumbered.c src/collect/tasks/renumbered.h \
	src/collect/tasks/rows.c src/collect/tasks/rows.h \
	src/collect/tasks/task_names.c src/collect/tasks/task_names.h \
	src/collect/tasks/tickless.c src/collect/tasks/tickless.h \
	src/collect/tasks/tasks.c \
	src/collect/waits/account.c src/collect/waits/account.h \
	src/collect/waits/blocked.c src/collect/waits/blocked.h \
	src/collect/waits/deadlocks.c src/collect/waits/deadlocks.h \
	src/collect/waits/holder_stacks.c src/collect/waits/holder_stacks.h \
	src/collect/waits/lock_symbols.c src/collect/waits/lock_symbols.h \
	src/collect/waits/locks.c src/collect/waits/locks.h \
	src/collect/waits/sleepers.c src/collect/waits/sleepers.h \
	src/collect/waits/calls.c src/collect/waits/calls.h \
	src/collect/waits/programs.c src/collect/waits/programs.h \
	src/collect/waits/quotas.c src/collect/waits/quotas.h \
	src/collect/waits/reasons.c src/collect/waits/reasons.h \
	src/collect/waits/waits.c \
	src/collect/why.c src/collect/why.h \
	src/collect/waits/wait_stacks.c \
	src/feed/descent.c src/feed/descent.h \
	src/feed/feed.h \
	src/feed/message.c src/feed/message.h \
	src/feed/narrow.c src/feed/narrow.h \
	src/feed/queue.c src/feed/queue.h \
	src/feed/recent.c src/feed/recent.h \
	src/feed/setup.c src/feed/setup.h \
	src/feed/settings.c src/feed/settings.h \
	src/feed/span_spec.c src/feed/span_spec.h \
	src/feed/triggers/condition.c src/feed/triggers/condition.h \
	src/feed/triggers/episodes.c src/feed/triggers/episodes.h \
	src/feed/triggers/gauge.c src/feed/triggers/gauge.h \
	src/io/instruments.c \
	src/io/input.c src/io/input.h \
	src/io/lines.c src/io/lines.h \
	src/io/metrics.c src/io/metrics.h \
	src/io/printer.c src/io/printer.h \
	src/io/profiles.c src/io/profiles.h \
	src/io/reader.c src/io/reader.h \
	src/io/record_file.c src/io/record_file.h \
	src/io/recorder.c src/io/recorder.h \
	src/io/section.h \
	src/io/series.c src/io/series.h \
	src/io/spool.c src/io/spool.h \
	src/io/text.c src/io/text.h \
	src/io/textfile.c src/io/textfile.h \
	src/io/export/export.c src/io/export/export.h \
	src/io/export/folded.c \
	src/io/export/formats.h \
	src/io/export/pprof.c \
	src/io/html/diff_page.c src/io/html/diff_page.h \
	src/io/html/flames.c src/io/html/flames.h \
	src/io/html/page.c src/io/html/page.h \
	src/io/html/run_page.c src/io/html/run_page.h \
	src/io/json/spans/calls.c \
	src/io/json/codec.c src/io/json/codec.h \
	src/io/json/details.c \
	src/io/json/diff.c src/io/json/diff.h \
	src/io/json/events.c \
	src/io/json/findings.c src/io/json/findings.h \
	src/io/json/ipis.c \
	src/io/json/json.c src/io/json/json.h \
	src/io/json/losses.c \
	src/io/json/messages.c src/io/json/messages.h \
	src/io/json/noise.c \
	src/io/json/resources/disks.c \
	src/io/json/resources/memory_use.c \
	src/io/json/resources/network.c \
	src/io/json/resources/pressure.c \
	src/io/json/resources/resources.h \
	src/io/json/rings.c \
	src/io/json/samples.c \
	src/io/json/sections.h \
	src/io/json/spans/spans.c \
	src/io/json/stacks.c \
	src/io/json/tasks.c \
	src/io/json/waits.c \
	src/io/replay/index.c src/io/replay/index.h \
	src/io/replay/moves.c src/io/replay/moves.h \
	src/io/replay/replay.c src/io/replay/replay.h \
	src/io/replay/search.c src/io/replay/search.h \
	src/io/replay/skimmer.c src/io/replay/skimmer.h \
	src/io/replay/state.c src/io/replay/state.h \
	src/io/review.c src/io/review.h \
	src/io/ssh/remote.c src/io/ssh/remote.h \
	src/io/ssh/server.c src/io/ssh/server.h \
	src/io/ssh/ssh.c src/io/ssh/ssh.h \
	src/io/triggers/trigger_command.c src/io/triggers/trigger_command.h \
	src/io/triggers/trigger_monitor.c src/io/triggers/trigger_monitor.h \
	src/io/triggers/snapshots.c src/io/triggers/snapshots.h \
	src/io/triggers/window.c src/io/triggers/window.h \
	src/io/zstd/packer.c src/io/zstd/packer.h \
	src/io/zstd/unpacker.c src/io/zstd/unpacker.h \
	src/model/spans/calls.c src/model/spans/calls.h \
	src/model/classes.c src/model/classes.h \
	src/model/command/lifetimes.c src/model/command/lifetimes.h \
	src/model/events.h \
	src/model/filter.c src/model/filter.h src/model/filter_frame.c \
	src/model/findings.h \
	src/model/frame.c src/model/frame.h \
	src/model/groups.c src/model/groups.h \
	src/model/header.h \
	src/model/instruments.c \
	src/model/ipis.c src/model/ipis.h \
	src/model/losses.c src/model/losses.h \
	src/model/names.c src/model/names.h \
	src/model/noise.c src/model/noise.h \
	src/model/resources/disks.c src/model/resources/disks.h \
	src/model/resources/memory_use.c src/model/resources/memory_use.h \
	src/model/resources/network.c src/model/resources/network.h \
	src/model/resources/pressure.c src/model/resources/pressure.h \
	src/model/resources/process.h \
	src/model/resources/scope.c src/model/resources/scope.h \
	src/model/rings.c src/model/rings.h \
	src/model/samples.c src/model/samples.h \
	src/model/section.h \
	src/model/spans/spans.c src/model/spans/spans.h \
	src/model/sum.c src/model/sum.h \
	src/model/summary.h \
	src/model/tasks.c src/model/tasks.h \
	src/model/views.h \
	src/model/values.h \
	src/model/waits.c src/model/waits.h \
	src/model/stacks/detail.c src/model/stacks/detail.h \
	src/model/stacks/functions.c src/model/stacks/functions.h \
	src/model/stacks/section.c src/model/stacks/section.h \
	src/model/stacks/stacks.c src/model/stacks/stacks.h \
	src/model/stacks/weight.h \
	src/report/spans/calls.c src/report/spans/calls.h \
	src/report/events.c src/report/events.h \
	src/report/findings/calls.c src/report/findings/calls.h \
	src/report/findings/locks.c src/report/findings/locks.h \
	src/report/findings/noise.c src/report/findings/noise.h \
	src/report/findings/waits.c src/report/findings/waits.h \
	src/report/diff/diff.c src/report/diff/diff.h \
	src/report/histogram.c src/report/histogram.h \
	src/report/instruments.c \
	src/report/ipis.c src/report/ipis.h \
	src/report/noise.c src/report/noise.h \
	src/report/presentation.h \
	src/report/resources/disks.c src/report/resources/disks.h \
	src/report/resources/io.c src/report/resources/io.h \
	src/report/resources/memory.c src/report/resources/memory.h \
	src/report/resources/network.c src/report/resources/network.h \
	src/report/resources/pressure.c src/report/resources/pressure.h \
	src/report/resources/rows.c src/report/resources/rows.h \
	src/report/rings.c src/report/rings.h \
	src/report/samples.c src/report/samples.h \
	src/report/sheet.c src/report/sheet.h \
	src/report/source.c src/report/source.h \
	src/report/spans/spans.c src/report/spans/spans.h \
	src/report/stacks.c src/report/stacks.h \
	src/report/status.c src/report/status.h \
	src/report/summary.c src/report/summary.h \
	src/report/table.c src/report/table.h \
	src/report/waits.c src/report/waits.h \
	src/report/why/advice.c src/report/why/advice.h \
	src/report/why/checks.c src/report/why/checks.h \
	src/report/why/sentences.c src/report/why/sentences.h \
	src/report/why/why.c src/report/why/why.h \
	src/report/tasks/cells.c src/report/tasks/cells.h \
	src/report/tasks/columns.c src/report/tasks/columns.h \
	src/report/tasks/entry.c src/report/tasks/entry.h \
	src/report/tasks/listing.c src/report/tasks/listing.h \
	src/report/tasks/rows.c src/report/tasks/rows.h \
	src/report/tasks/tasks.c src/report/tasks/tasks.h \
	src/report/tasks/tree.c src/report/tasks/tree.h \
	src/stats/command/totals.c src/stats/command/totals.h \
	src/stats/command/verdict.c src/stats/command/verdict.h \
	src/stats/call_picture.c src/stats/call_picture.h \
	src/stats/command/critical_path.c src/stats/command/critical_path.h \
	src/stats/event_log.c src/stats/event_log.h \
	src/stats/findings/finding.h src/stats/findings/instruments.c \
	src/stats/findings/memory.c src/stats/findings/memory.h \
	src/stats/findings/noise.c src/stats/findings/noise.h \
	src/stats/findings/own_code.c src/stats/findings/own_code.h \
	src/stats/findings/rings.c src/stats/findings/rings.h \
	src/stats/findings/samples.c src/stats/findings/samples.h \
	src/stats/findings/signs.c src/stats/findings/signs.h \
	src/stats/findings/waits.c src/stats/findings/waits.h \
	src/stats/flame.c src/stats/flame.h \
	src/stats/function_counts.c src/stats/function_counts.h \
	src/stats/history.c src/stats/history.h \
	src/stats/noise_picture.c src/stats/noise_picture.h \
	src/stats/interrupts.c src/stats/interrupts.h \
	src/stats/pace.c src/stats/pace.h \
	src/stats/programs.c src/stats/programs.h \
	src/stats/budget.c src/stats/budget.h \
	src/stats/shares.c src/stats/shares.h \
	src/stats/timeline.c src/stats/timeline.h \
	src/stats/verdict.c src/stats/verdict.h \
	src/stats/wait_picture.c src/stats/wait_picture.h \
	src/stats/why/course.c src/stats/why/course.h \
	src/stats/why/cpu_rules.c \
	src/stats/why/diagnose.c src/stats/why/diagnose.h \
	src/stats/why/evidence.c src/stats/why/evidence.h \
	src/stats/why/grounds.h \
	src/stats/why/hot_spot.c src/stats/why/hot_spot.h \
	src/stats/why/machine_rules.c \
	src/stats/why/memory_rules.c \
	src/stats/why/phases.c \
	src/stats/why/phases.h \
	src/stats/why/query.c src/stats/why/query.h \
	src/stats/why/resource_rules.c \
	src/stats/why/rules.h \
	src/stats/why/tally.c src/stats/why/tally.h \
	src/stats/why/victims.c src/stats/why/victims.h \
	src/stats/why/wait_rules.c \
	src/stats/witnesses.c src/stats/witnesses.h \
	src/stats/diff/diff.c src/stats/diff/diff.h \
	src/stats/diff/diff_flame.c src/stats/diff/diff_flame.h \
	src/stats/diff/profile.c src/stats/diff/profile.h src/stats/diff/profile_rows.c \
	src/stats/diff/renaming.c src/stats/diff/renaming.h \
	src/stats/diff/resources.c src/stats/diff/resources.h \
	src/stats/diff/unnamed.c src/stats/diff/unnamed.h \
	src/stats/diff/significance.c src/stats/diff/significance.h \
	src/stats/resources/disk_rivals.c src/stats/resources/disk_rivals.h \
	src/stats/resources/trend.c src/stats/resources/trend.h \
	src/ui/instruments.c \
	src/ui/intake.c src/ui/intake.h \
	src/ui/keymap.c src/ui/keymap.h \
	src/ui/keys.c src/ui/keys.h \
	src/ui/measuring.c src/ui/measuring.h \
	src/ui/replies.c src/ui/replies.h \
	src/ui/requests.c src/ui/requests.h \
	src/ui/screen.c src/ui/screen.h \
	src/ui/state.c src/ui/state.h \
	src/ui/terminal.c src/ui/terminal.h \
	src/ui/theme.c src/ui/theme.h \
	src/ui/transport.c src/ui/transport.h \
	src/ui/triggers.c src/ui/triggers.h \
	src/ui/ui.c src/ui/ui.h \
	src/ui/view.h \
	src/ui/views.c src/ui/views.h \
	src/ui/diff/draw.c src/ui/diff/draw.h \
	src/ui/diff/keys.c src/ui/diff/keys.h \
	src/ui/diff/screen.c src/ui/diff/screen.h \
	src/ui/diff/state.h \
	src/ui/views/columns.c \
	src/ui/views/compare.c \
	src/ui/views/details.c \
	src/ui/views/drops.c \
	src/ui/views/events.c \
	src/ui/views/help.c src/ui/views/menu.c \
	src/ui/views/ipis.c \
	src/ui/views/spans/slow_calls.c src/ui/views/spans/slow_calls.h src/ui/views/spans/spans.c \
	src/ui/views/waits.c \
	src/ui/views/why.c \
	src/ui/views/noise/draw.c src/ui/views/noise/draw.h \
	src/ui/views/noise/noise.c \
	src/ui/views/noise/state.h \
	src/ui/views/resources/io.c \
	src/ui/views/resources/memory.c \
	src/ui/views/resources/panes.c src/ui/views/resources/panes.h \
	src/ui/views/stacks/draw.c src/ui/views/stacks/draw.h \
	src/ui/views/stacks/source_file.c src/ui/views/stacks/source_file.h \
	src/ui/views/stacks/stacks.c \
	src/ui/views/stacks/state.c src/ui/views/stacks/state.h \
	src/ui/views/tasks/control.c src/ui/views/tasks/control.h \
	src/ui/views/tasks/cpu_panel.c src/ui/views/tasks/cpu_panel.h \
	src/ui/views/tasks/draw.c src/ui/views/tasks/draw.h \
	src/ui/views/tasks/groups.c src/ui/views/tasks/groups.h \
	src/ui/views/tasks/state.h \
	src/ui/views/tasks/tasks.c \
	src/ui/widgets/draw.c src/ui/widgets/draw.h \
	src/ui/widgets/flame_graph.c src/ui/widgets/flame_graph.h \
	src/ui/widgets/graph.c src/ui/widgets/graph.h \
	src/ui/widgets/key_bar.c src/ui/widgets/key_bar.h \
	src/ui/widgets/mouse.c src/ui/widgets/mouse.h \
	src/ui/widgets/noise_map.c src/ui/widgets/noise_map.h \
	src/ui/widgets/prompt.c src/ui/widgets/prompt.h \
	src/ui/widgets/ranked.c src/ui/widgets/ranked.h \
	src/ui/widgets/scroll.c src/ui/widgets/scroll.h \
	src/ui/widgets/tab_bar.c src/ui/widgets/tab_bar.h \
	src/ui/widgets/timeline.c src/ui/widgets/timeline.h

# One file for any machine of the architecture. It carries the usual terminfo entries.
EXTRA_PROGRAMS = sampletop-static
sampletop_static_SOURCES = src/main.c src/static.c
nodist_sampletop_static_SOURCES = builtin_terminals.c
sampletop_static_LDFLAGS = -static -s
sampletop_static_LDADD = libsampletop.a $(STATIC_LIBS) $(STATIC_DECODER) -lpfm -liberty -lm

static: sampletop-static

TERMINALS = xterm xterm-256color screen screen-256color tmux tmux-256color linux vt100 vt220
builtin_terminals.c: Makefile
	$(AM_V_GEN){ echo '#include "ui/terminal.h"'; \
		echo 'const struct builtin_terminal builtin_terminals[] = {'; \
		for type in $(TERMINALS); do entry=$$(infocmp -0 -q -x -Q2 $$type) || exit; \
			echo "{ \"$$type\", \"$$entry\" },"; done; \
		echo '{ 0 } };'; } >$@.tmp && mv $@.tmp $@

# From the release tarball, so that nothing of the checkout gets in.
deb: dist
	rm -rf deb && mkdir deb && tar -C deb -xf $(distdir).tar.gz
	cd deb/$(distdir) && MAKEFLAGS= dpkg-buildpackage -b --no-sign
	mv deb/$(PACKAGE)_*.deb . && rm -rf deb

# BENCH names some of them.
bench: sampletop tests/workloads/load tests/screens/recording
	$(srcdir)/scripts/need bench
	$(srcdir)/tests/bench/run . $(BENCH)

.PHONY: static deb bench

completionsdir = $(datadir)/bash-completion/completions
dist_completions_DATA = share/bash/sampletop
examplesdir = $(docdir)/examples
dist_examples_DATA = share/sampletop.rules.yml
unit_DATA = sampletop.service

sampletop.service: share/sampletop.service.in Makefile
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|' $< >$@

dist_man8_MANS = docs/sampletop.8
themesdir = $(pkgdatadir)/themes
dist_themes_DATA = themes/dark.theme themes/light.theme themes/high-contrast.theme \
	themes/colour-blind.theme themes/monochrome.theme

builtin_themes.c: $(dist_themes_DATA)
	$(AM_V_GEN){ echo '#include "ui/theme.h"'; \
		echo 'const struct builtin_theme builtin_themes[] = {'; \
		for theme in $^; do echo "{ \"$$(basename $$theme .theme)\","; \
			sed 's/["\\]/\\&/g; s/.*/"&\\n"/' $$theme; echo '},'; done; \
		echo '{ 0 } };'; } >$@.tmp && mv $@.tmp $@

# The report's content policy lets only what has these hashes run.
page_files = share/report/report.js share/report/report.css
builtin_page.c: $(page_files)
	$(AM_V_GEN){ echo '#include "io/html/page.h"'; \
		for file in $^; do case $$file in *.js) name=script;; *) name=style;; esac; \
			hash=$$(sha256sum <$$file | cut -c 1-64 | sed 's/../\\x&/g'); \
			echo "const char page_$${name}_hash[] = \"$$(env printf "$$hash" | base64)\";"; \
			echo "const char page_$${name}[] ="; od -An -v -tx1 $$file | \
			sed 's/ /\\x/g; s/.*/"&"/'; echo ';'; done; } >$@.tmp && mv $@.tmp $@

syscall_names.c: Makefile
	$(AM_V_GEN){ printf '#include <%s>\n' sys/syscall.h collect/spans/catalog.h; \
		echo 'const struct syscall_name syscall_names[] = {'; \
		echo '#include <sys/syscall.h>' | $(CC) $(CPPFLAGS) -E -dM - | \
		sed -n 's/^.define SYS_\([a-z0-9_]*\) .*/{ "\1", SYS_\1 },/p' | sort; \
		echo '{ 0 } };'; echo 'const struct syscall_name compat_syscall_names[] = {'; \
		printf '#ifdef __x86_64__\n#include <asm/unistd_32.h>\n#endif\n' | \
		$(CC) $(CPPFLAGS) -E -dM - | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \(.*\)/{ "\1", \2 },/p' | sort; \
		echo '{ 0 } };'; } >$@.tmp && mv $@.tmp $@

bpf_sources = \
	bpf/common/arch.bpf.h bpf/common/buckets.h bpf/common/filter.bpf.h \
	bpf/common/handover.bpf.h bpf/common/histogram.bpf.h bpf/common/identity.bpf.h \
	bpf/common/context.bpf.h bpf/common/ktypes.h bpf/common/locks.bpf.h \
	bpf/common/meter.bpf.h bpf/common/no_locks.bpf.h bpf/common/raises.bpf.h \
	bpf/common/registers.h bpf/common/rows.bpf.h bpf/common/row_cache.h bpf/common/shared.bpf.h \
	bpf/common/shared.h bpf/common/slots.bpf.h bpf/common/slots.h bpf/common/stream.bpf.h \
	bpf/common/task_state.bpf.h bpf/common/task_state.h \
	bpf/common/open_files.bpf.h bpf/common/open_files.h bpf/common/paths.bpf.h bpf/common/paths.h \
	bpf/common/thread_events.bpf.h bpf/common/thread_events.h bpf/common/thread_logs.bpf.h \
	bpf/common/thread_logs.h bpf/common/wait_reasons.h \
	bpf/samples/charging.bpf.h bpf/samples/lifecycle.bpf.h bpf/samples/samples.bpf.c \
	bpf/samples/samples.h \
	bpf/ipis/ipi.bpf.c bpf/ipis/ipi.h bpf/ipis/raise_stacks.bpf.c \
	bpf/processes/processes.bpf.c bpf/processes/processes.h \
	bpf/rings/ftrace.bpf.h bpf/rings/ring_types.bpf.h bpf/rings/rings.bpf.c \
	bpf/rings/rings.h \
	bpf/stream/stream.bpf.c bpf/stream/stream.h \
	bpf/spans/span_counters.h bpf/spans/span_counts.bpf.c bpf/spans/span_hits.bpf.h \
	bpf/spans/spans.bpf.c bpf/spans/spans.h bpf/spans/calls.bpf.h bpf/spans/slowest.bpf.h \
	bpf/spans/accounts.bpf.h bpf/spans/user_calls.bpf.h bpf/spans/user_spans.h \
	bpf/runtimes/python.bpf.c bpf/runtimes/python_code.bpf.h \
	bpf/stacks/finish.bpf.c bpf/stacks/sleepers.bpf.c bpf/stacks/stacks.bpf.c \
	bpf/unwind/attachments.bpf.h bpf/unwind/python.h bpf/unwind/dump_memory.bpf.h \
	bpf/unwind/dump_extent.bpf.h bpf/unwind/dumps.bpf.h \
	bpf/unwind/frame_pointers.bpf.h bpf/unwind/mappings.bpf.h bpf/unwind/position.bpf.h \
	bpf/unwind/rules.bpf.h bpf/unwind/stacks.h bpf/unwind/native.bpf.h bpf/unwind/unwind.h \
	bpf/unwind/stack_sums.bpf.h bpf/unwind/stages.bpf.h \
	bpf/unwind/user_memory.bpf.h \
	bpf/waits/quotas.bpf.h bpf/waits/wait_causes.bpf.h bpf/waits/wait_looks.bpf.h \
	bpf/waits/wait_sums.bpf.h bpf/waits/thread_states.bpf.h bpf/waits/waits.bpf.c \
	bpf/waits/futexes.h bpf/waits/locks.h bpf/waits/lock_holds.bpf.h bpf/waits/lock_owners.bpf.h \
	bpf/waits/wait_ends.bpf.h bpf/waits/wait_logs.bpf.h \
	bpf/waits/waits.h bpf/waits/wait_stacks.bpf.c \
	bpf/common/areas.bpf.h bpf/common/cache.bpf.h bpf/common/cache.h \
	bpf/common/descriptors.bpf.h bpf/common/owner.bpf.h bpf/common/owner.h \
	bpf/common/pages.bpf.h bpf/common/row_buffers.bpf.h bpf/common/row_buffers.h \
	bpf/common/sockets.bpf.h bpf/common/sockets.h bpf/disks/bio_data.bpf.h \
	bpf/disks/disk_stacks.bpf.c bpf/disks/disks.bpf.c bpf/disks/disks.h \
	bpf/disks/file_names.bpf.h bpf/memory/held_pages.bpf.c bpf/memory/held_pages.h \
	bpf/memory/stalls.bpf.c bpf/memory/stalls.h bpf/network/connections.bpf.h \
	bpf/network/listeners.bpf.h bpf/network/network.bpf.c bpf/network/network.h \
	bpf/network/socket_calls.bpf.h \
	bpf/noise/noise.bpf.c bpf/noise/noise.h bpf/noise/noise_levels.bpf.h \
	bpf/noise/noise_sums.bpf.h bpf/noise/noise_tasks.bpf.h
SKELETONS = $(addprefix skeletons/,$(notdir $(patsubst %.bpf.c,%.skel.h,$(filter %.bpf.c,$(bpf_sources)))))
BPF_FLAGS = -g -target bpf -mcpu=v3 -D__TARGET_ARCH_$(BPF_ARCH) -Wall -Wno-unused-function \
	-I$(srcdir) $(WERROR) $(LIBBPF_CFLAGS) $(BPF_CFLAGS)

# Linking the one object leaves out its DWARF, and keeps its BTF.
skeletons/%.skel.h: $(bpf_sources)
	$(AM_V_GEN)$(MKDIR_P) skeletons && \
	$(CLANG) $(BPF_FLAGS) -c $(filter %/$*.bpf.c,$^) -o skeletons/$*.full.o && \
	$(BPFTOOL) gen object skeletons/$*.bpf.o skeletons/$*.full.o && \
	$(BPFTOOL) gen skeleton skeletons/$*.bpf.o name $*_bpf >$@.tmp && mv $@.tmp $@

# The version is a flag of the compiler, which no list of headers shows.
knows_version = src/main.$(OBJEXT) src/collect/live.$(OBJEXT)
$(knows_version): $(srcdir)/configure.ac

# Only for the first build. After that, each object's own list of headers says which it needs.
$(libsampletop_a_OBJECTS): | $(SKELETONS)

CLEANFILES = builtin_page.c builtin_themes.c builtin_terminals.c syscall_names.c skeletons/* \
	sampletop.service $(EXTRA_PROGRAMS)
EXTRA_DIST = $(bpf_sources) README.md run debian \
	share/sampletop.service.in $(page_files) share/report/.eslintrc.json

check_PROGRAMS = tests/workloads/load
tests_workloads_load_SOURCES = tests/workloads/load.c tests/workloads/load.h \
	tests/workloads/timing.c tests/workloads/tasks.c tests/workloads/ipis.c \
	tests/workloads/guest.c tests/workloads/confine.c tests/workloads/rings.c \
	tests/workloads/calls.c tests/workloads/terminal.c tests/workloads/execs.c \
	tests/workloads/routes.c tests/workloads/waits.c tests/workloads/noise.c \
	tests/workloads/exits.c tests/workloads/files.c tests/workloads/sockets.c \
	tests/workloads/memory.c tests/workloads/ring.h \
	tests/workloads/locks.c tests/workloads/slow_calls.c
tests_workloads_load_CFLAGS = -std=gnu11 -pthread -Wall -fomit-frame-pointer
tests_workloads_load_LDADD =

check_PROGRAMS += tests/screens/recording
tests_screens_recording_SOURCES = tests/screens/recording.c tests/unit/generate.c
tests_screens_recording_CFLAGS = -std=gnu11 -pthread -Wall

EXTRA_PROGRAMS += tests/fuzz/fuzz
tests_fuzz_fuzz_SOURCES = tests/fuzz/main.c tests/fuzz/targets.c tests/fuzz/screen.c
tests_fuzz_fuzz_CFLAGS = -std=gnu11 -pthread -Wall
tests_fuzz_fuzz_LDFLAGS = -fsanitize=fuzzer

if HAVE_CMOCKA
TESTS = tests/unit/unit
check_PROGRAMS += tests/unit/unit
tests_unit_unit_SOURCES = tests/unit/unit.c tests/unit/unit.h tests/unit/generate.c \
	tests/unit/generate.h tests/unit/test_base.c tests/unit/test_files.c \
	tests/unit/test_budget.c \
	tests/unit/test_frames.c tests/unit/test_shares.c tests/unit/test_verdict.c \
	tests/unit/test_spans.c tests/unit/test_lines.c tests/unit/test_totals.c \
	tests/unit/test_fitting.c tests/unit/test_guards.c tests/unit/test_merge.c \
	tests/unit/test_tables.c tests/unit/test_stacks.c tests/unit/test_symbols.c \
	tests/unit/test_waits.c tests/unit/test_noise.c tests/unit/test_groups.c \
	tests/unit/test_command.c tests/unit/test_triggers.c tests/unit/test_compression.c \
	tests/unit/test_diff.c tests/unit/test_replay.c tests/unit/test_calibration.c \
	tests/unit/test_locks.c tests/unit/test_calls.c \
	tests/unit/test_bounds.c tests/unit/test_keys.c tests/unit/test_settings.c \
	tests/unit/test_findings.c tests/unit/test_flow.c tests/unit/test_detail.c \
	tests/unit/test_sites.c tests/unit/test_why.c tests/unit/test_resources.c \
	tests/fuzz/targets.c tests/fuzz/targets.h tests/fuzz/screen.c tests/fuzz/screen.h
tests_unit_unit_CFLAGS = -std=gnu11 -pthread -Wall $(CMOCKA_CFLAGS) -DTOP_SRCDIR='"$(srcdir)"'
tests_unit_unit_LDADD = $(LDADD) $(CMOCKA_LIBS)
endif

dist_doc_DATA = README NEWS docs/benchmarks.md docs/fleet.md docs/hacking.md docs/howto.md \
	docs/json.md docs/kernels.md docs/method.md
EXTRA_DIST += docs/picture docs/screen.png
EXTRA_DIST += .ci/run .clang-format .clang-tidy .flake8 bpf/.clang-tidy scripts tests/run \
	tests/bench tests/conftest.py tests/fixtures tests/fuzz/go_table.s tests/fuzz/inputs tests/fuzz/run \
	tests/layers.py tests/workloads/routes.py tests/tidy tests/live tests/machines.py tests/pytest.ini \
	tests/servers.py tests/terminal.py tests/vm tests/screens/expected \
	tests/screens/test_faults.py tests/screens/test_live.py tests/screens/test_replay.py \
	tests/screens/test_settings.py tests/screens/test_views.py \
	tests/screens/test_stacks_view.py tests/screens/test_waits_view.py \
	tests/screens/test_noise_view.py tests/screens/test_tasks_view.py \
	tests/screens/test_live_tasks.py tests/screens/test_timeline.py \
	tests/screens/test_resource_views.py \
	tests/screens/test_diff_screen.py tests/screens/test_menu.py \
	tests/screens/test_hostile.py tests/screens/test_threads.py tests/recordings.py \
	tests/resource_frames.py tests/corpus tests/browser.py tests/style_sheet.py \
	tests/screens/test_why_view.py tests/screens/test_corpus.py tests/screens/test_report.py \
	tests/screens/test_slow_calls.py
