#include "cli/flags.h"

#include <assert.h>
#include <stdio.h>

#include "report/sheet.h"

#define M FLAG_MEASURES
#define O FLAG_ONCE
#define H FLAG_HARMLESS

static const struct flag listed[] = {
	{ 'S', "source", "NAME", M | H, "jitter (default), clock, tick, cycles or none" },
	{ 'F', "freq", "HZ", M | H, "samples a second on each CPU: 997, 4k (default 499)" },
	{ OPT_BUDGET, "budget", "PCT", M | H, "keep sampling under PCT of each CPU, as in 0.1" },
	{ OPT_FORCE, "force", NULL, M, "allow a rate or a span that costs over 25% of a CPU" },
	{ 'C', "cpu", "LIST", M | H, "sample and stream only these CPUs: 0,2,7-42" },
	{ 'd', "delay", "SECS", M | H, "length of a frame (default 1, from 0.1)" },
	{ 'n', "iterations", "N", O | H, "stop after N full frames" },
	{ 'b', "batch", NULL, 0, "plain text; implied when stdout is no terminal" },
	{ 'J', "json", NULL, H, "JSON Lines" },
	{ 'q', "quiet", NULL, O, "print nothing, and only write the files asked for" },
	{ OPT_VIEW, "view", "NAME", H },
	{ 'p', "pid", "LIST", O | H, "list only these processes or threads" },
	{ OPT_CHILDREN, "children", NULL, O | H, "with -p, their descendants too" },
	{ 'u', "user", "USER", H, "list only this user's tasks" },
	{ OPT_CGROUP, "cgroup", "PATH", H, "list only this cgroup and those below it" },
	{ 'H', "threads", NULL, 0, "list threads, not processes" },
	{ OPT_GROUP, "group", "BY", H, "process, thread, name, user, cgroup, tree, cgroup-tree" },
	{ OPT_ALL, "all", NULL, H, "list sleeping tasks too" },
	{ OPT_HIDE_KTHREADS, "hide-kthreads", NULL, 0, "do not list kernel threads" },
	{ 'c', "command-line", NULL, H, "list command lines, not names" },
	{ OPT_COLUMNS, "columns", "LIST", 0, "these columns: pid,cpu,command or +state,-user" },
	{ 'o', "sort", "COLUMN", 0, "sort by cpu (default), pid, res, kern%, read..." },
	{ OPT_REVERSE, "reverse", NULL, 0, "sort the other way" },
	{ OPT_FROM, "from", "LIST", H, "keep IPIs raised by these CPUs" },
	{ OPT_TO, "to", "LIST", H, "keep IPIs aimed at these CPUs" },
	{ OPT_REASON, "reason", "LIST", H, "keep resched, call, irq_work, timer or other IPIs" },
	{ OPT_STREAM, "stream", NULL, M | H, "send single events through the ring buffer" },
	{ OPT_KIND, "kind", "LIST", M | H, "which events: sample, raise, entry, exit" },
	{ OPT_RING_SIZE, "ring-size", "SIZE", M | H, "a power of two from 4k to 1G (default 8M)" },
	{ OPT_WATCH_RINGS, "watch-bpf-rings", NULL, M | H,
	  "count failed writes to other programs' BPF rings" },
	{ OPT_SPAN, "span", "SPEC", M | H, "time user:PATH:FUNCTION, syscall:NAME, ENTRY,EXIT..." },
	{ OPT_COUNTER, "counter", "NAME", M | H, "add a counter's change to each span: cycles..." },
	{ OPT_COUNT, "count", "TRACEPOINT", M | H, "count one tracepoint's hits" },
	{ 'g', "stacks", NULL, H, "gather call stacks" },
	{ OPT_STACKS_OF, "stacks-of", "LIST", H,
	  "of cpu (default), wait, holder, ipi, disk or memory" },
	{ OPT_FOLDED, "folded", "FILE", O, "write the run's stacks for flamegraph.pl" },
	{ OPT_PPROF, "pprof", "FILE", O, "write the run's stacks for go tool pprof" },
	{ OPT_LINES, "lines", NULL, 0, "tell a stack's frames apart by their source lines" },
	{ OPT_INTERPRETER, "interpreter", NULL, 0, "keep Python's own C functions in its stacks" },
	{ OPT_SETTINGS },
	{ OPT_REPORT, "report", "FILE", O, "write the whole run as one HTML page" },
	{ OPT_RECORD, "record", "FILE", M | O,
	  "also write everything to this new file, or FILE.zst" },
	{ OPT_OVERWRITE, "overwrite", NULL, O,
	  "let --record, --report and exports replace a file" },
	{ OPT_RECORD_MAX, "record-max", "SIZE", 0,
	  "go on in FILE.0001, FILE.0002... past this size" },
	{ OPT_REPLAY, "replay", "FILE", O, "play a recording; - is standard input" },
	{ OPT_DIFF, "diff", NULL, O, "A B: compare two recordings, or two lists of them" },
	{ OPT_TRIGGER, "trigger", "CONDITION", O,
	  "save the moment: 'kern>50 for 5s', 'wait>1s', drops" },
	{ OPT_KEEP, "keep", "TIME", 0, "how much before a firing to save (default 30s)" },
	{ OPT_AFTER, "after", "TIME", 0, "and how much after it (default 2s)" },
	{ OPT_HOLD_OFF, "hold-off", "TIME", 0, "the calm that ends an episode (default 10s)" },
	{ OPT_SNAPSHOTS, "snapshots", "DIR", 0, "where to save them (default: here)" },
	{ OPT_SNAPSHOT_COUNT, "snapshot-count", "N", 0, "save at most so many (default 100)" },
	{ OPT_SNAPSHOT_SPACE, "snapshot-space", "SIZE", 0, "and so much in all (default 1G)" },
	{ OPT_COMPRESS, "compress", NULL, 0, "write snapshots and the w key's files as .zst" },
	{ OPT_ON_TRIGGER, "on-trigger", "CMD", M | O, "run this shell command at each firing" },
	{ OPT_FAIL_ON_TRIGGER, "fail-on-trigger", NULL, O, "exit with 3 if any trigger has fired" },
	{ OPT_PROMETHEUS, "prometheus", "FILE", O,
	  "keep this textfile for node_exporter up to date" },
	{ OPT_SSH, "ssh", "HOST", M | O, "show that machine, through ssh" },
	{ OPT_SSH_COMMAND, "ssh-command", "CMD", 0, "in place of 'ssh -T': 'ssh -p 2222 -J gate'" },
	{ OPT_SSH_PATH, "ssh-path", "PATH", 0, "where sampletop is on that machine" },
	{ OPT_SSH_SUDO, "ssh-sudo", NULL, 0, "run it there through sudo -n" },
	{ OPT_SERVE, "serve", NULL, M | O,
	  "be the other end of --ssh; =restricted is safe for sudo" },
	{ OPT_FIRST_DELAY, "first-delay", "SECS", M | H,
	  "a shorter first frame (on a screen: 0.1)" },
	{ OPT_THEME, "theme", "NAME|FILE", 0,
	  "dark, light, high-contrast, colour-blind, monochrome" },
	{ OPT_ASCII, "ascii", NULL, 0, "draw with ASCII alone" },
	{ OPT_NO_COLOR, "no-color", NULL, 0, "draw without colour" },
	{ OPT_NO_MOUSE, "no-mouse", NULL, 0, "leave the mouse to the terminal" },
	{ OPT_READONLY, "readonly", NULL, 0, "let no key send a signal or renice" },
	{ OPT_CONFIG, "config", "FILE", O, "in place of ~/.config/sampletop/config" },
	{ OPT_NO_CONFIG, "no-config", NULL, O | H, "read no config" },
	{ OPT_MAX_TASKS, "max-tasks", "N", M | H, "tasks that one frame can tell apart" },
	{ OPT_RT, "rt", "PRIO", M, "run under SCHED_FIFO at this priority, 1 to 99" },
	{ OPT_SUMMARY, "summary", "FILE", O, "write a COMMAND's summary here, not to stderr" },
	{ OPT_RUN_AS, "run-as", "USER", O, "run the COMMAND as this user" },
	{ OPT_CHECK, "check", NULL, M | O | H, "say what works on this machine, and why not" },
	{ OPT_VERBOSE, "verbose", NULL, 0, "show libbpf's messages" },
	{ 'h', "help", NULL, O, "show this help" },
	{ 'V', "version", NULL, O, "show the version" },
};

/* The views and the instruments have tables of their own. */
const struct flag *flags_all(void)
{
	static struct flag all[FLAGS_MAX];
	static char views[256];
	size_t count = 0;

	if (all->name)
		return all;
	for (int view = 0; view < VIEW_COUNT; view++)
		text_append(views, sizeof(views), "%s%s", view ? ", " : "", reports[view]->name);
	for (const struct flag *flag = listed; flag < listed + COUNT_OF(listed); flag++) {
		if (flag->name)
			all[count++] = *flag;
		if (flag->key == OPT_VIEW)
			all[count - 1].help = views;
		settings_each(setting)
			if (flag->key == OPT_SETTINGS && setting->help)
				all[count++] =
					(struct flag){ OPT_SETTINGS +
							       (int)(setting - settings_table),
						       setting->option, NULL, H, setting->help };
	}
	assert(count < FLAGS_MAX);
	return all;
}

const struct flag *flag_by_key(int key)
{
	for (const struct flag *flag = flags_all(); flag->name; flag++)
		if (flag->key == key)
			return flag;
	return NULL;
}

void flags_print_help(void)
{
	puts("Usage: sampletop [OPTION]... [-- COMMAND...]\n"
	     "Shows CPU samples, call stacks, waits, noise, disk, network, memory, IPIs and\n"
	     "ring-buffer drops, each with its source, error and losses. --why names what is\n"
	     "wrong. With a COMMAND, runs it and sums up its time.\n");
	for (const struct flag *flag = flags_all(); flag->name; flag++) {
		char letter[8] = "", name[32];

		if (flag->key < OPT_FORCE)
			snprintf(letter, sizeof(letter), "-%c,", flag->key);
		snprintf(name, sizeof(name), "--%s %s", flag->name, flag->value ? flag->value : "");
		printf("  %3s %-18s %s\n", letter, name, flag->help);
	}
	puts("\nA switch that the config turns on is turned off as in --threads=no.\n"
	     "Exit status: 0 done, 1 could not run, 2 wrong usage, 3 a trigger has fired. With a\n"
	     "COMMAND: its own, or 125 to 127 as env has them.\n"
	     "Press ? for the keys, and see sampletop(8).");
}
