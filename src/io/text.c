#include "io/text.h"

#include <poll.h>
#include <unistd.h>

#include "base/date.h"
#include "model/names.h"
#include "report/events.h"
#include "report/status.h"
#include "report/summary.h"
#include "report/why/why.h"

#define NOTE_PATIENCE_MS 100

static void write_status(struct sheet *sheet, const struct frame *frame)
{
	fputs("sampletop  ", sheet->out);
	sheet_text(sheet, sheet->header->host);
	fprintf(sheet->out, "  %zu CPUs   source %s%s   %s   %s   %.2f s%s", frame->cpus.n,
		report_rates(frame, frame->source).s, report_achieved(frame).s,
		report_cost(frame).s, date_local(frame->time, "%H:%M:%S").s, frame->seconds,
		frame->late ? "  LATE" : "");
	sheet_line(sheet, "", report_settings(&frame->settings).s);
}

static void write_frame(struct sheet *sheet, const struct frame *exact, int view)
{
	struct frame frame = frame_rounded(exact, &sheet->arena);

	write_status(sheet, &frame);
	if (frame.notice)
		sheet_line(sheet, "note: ", frame.notice);
	reports[view]->write(sheet, &frame);
	sheet_line(sheet, "", "");
}

void text_write(FILE *out, const struct message *message, const struct header *header,
		const struct recent *recent, const struct presentation *presentation)
{
	struct sheet sheet = { .out = out,
			       .header = header,
			       .listing = &presentation->listing,
			       .recent = recent,
			       .detail = presentation->detail };

	switch (message->type) {
	case MSG_HEADER:
		if (header->notice)
			sheet_line(&sheet, "note: ", header->notice);
		break;
	case MSG_FRAME:
		write_frame(&sheet, &message->frame, presentation->view);
		break;
	case MSG_SUMMARY:
		report_summary(&sheet, &message->summary);
		break;
	case MSG_FINDINGS:
		fputs(header && header->moment ? "sampletop: before the trigger fired\n"
					       : "sampletop: the whole run\n",
		      out);
		diagnosis_write(&sheet, &message->diagnosis);
		break;
	case MSG_SKIPPED:
		fprintf(out, "--- %s ---\n", report_skipped(message->skipped).s);
		break;
	case MSG_TRIGGER:
		sheet_line(&sheet, "trigger: ", report_firing(&message->firing).text);
		break;
	case MSG_EVENTS:
		list_each(event, &message->events)
			sheet_line(&sheet, "", report_event(event).s);
		break;
	default:
		break;
	}
	arena_free(&sheet.arena);
}

void text_write_check(FILE *out, const struct header *header)
{
	struct sheet sheet = { .out = out };
	struct line title = { "" };

	say(title, "%s on Linux %s, %s, %zu CPUs, tick %d Hz", header->version, header->kernel,
	    header->arch, header->cpus.n, header->tick_hz);
	sheet_line(&sheet, "sampletop ", title.s);
	for (int i = 0; i < FEATURE_COUNT; i++) {
		const struct feature *feature = &header->features[i];

		fprintf(out, "  %-13s %s", feature_names[i],
			name_in(feature_state_names, feature->state));
		sheet_line(&sheet, feature->why ? ": " : "", feature->why ? feature->why : "");
	}
	if (header->notice)
		sheet_line(&sheet, "note: ", header->notice);
}

void text_write_error(const char *text)
{
	sheet_line(&(struct sheet){ .out = stderr }, "sampletop: ", text);
}

void text_write_firing(const struct firing *firing)
{
	text_write_note(report_firing(firing).text);
}

void text_write_note(const char *text)
{
	if (poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, NOTE_PATIENCE_MS) > 0)
		text_write_error(text);
}
