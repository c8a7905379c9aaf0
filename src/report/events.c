#include "report/events.h"

#include "base/cpuset.h"
#include "model/names.h"
#include "report/rings.h"

struct line report_event(const struct event *event)
{
	struct line line = { "" };
	struct cpuset targets = { 0 };
	char list[160], comm[4 * COMM_SIZE];

	if (event->cpu == NONE) {
		say(line,
		    "%20s--- %llu events went by unseen: the log was held, or the link slow ---",
		    "", (unsigned long long)event->lost);
		return line;
	}
	say(line, "%13.6f %4d  ", (double)event->ns / 1e9, event->cpu);
	if (event->kind == EVENT_GAP) {
		say(line, "--- gap: %llu events dropped, until %.6f ---",
		    (unsigned long long)event->lost, (double)event->until_ns / 1e9);
		return line;
	}
	say(line, "%-6s %-8s %7s ", name_in(event_names, event->kind),
	    event->kind == EVENT_SAMPLE ? name_in(class_names, event->class)
					: name_in(reason_names, event->reason),
	    event->tid == NONE ? "-" : brief_id(event->tid).s);

	int width = text_fit_marked(comm, sizeof(comm), event->comm, COMM_SIZE - 1);

	say(line, "%s", comm);
	if (event->kind == EVENT_RAISE) {
		list_each(cpu, &event->to)
			cpuset_add(&targets, *cpu);
		say(line, "%*sto %s%s", COMM_SIZE - width, "",
		    cpuset_format(&targets, list, sizeof(list)),
		    event->context == CONTEXT_IRQ   ? " (irq)"
		    : event->context == CONTEXT_OWN ? " (own)"
						    : "");
	} else if (event->since_raise_ns != UNKNOWN) {
		say(line, "%*s%s after raise", COMM_SIZE - width, "",
		    brief_duration(real(event->since_raise_ns)).s);
	}
	return line;
}

/* The events themselves come between the frames, so a frame says only how our ring is doing. */
static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	bool losing;

	sheet_line(sheet, "", ring_report_brief(frame, &losing).s);
}

const struct report events_report = { .name = "events", .write = write_frame };
