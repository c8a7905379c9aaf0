#include "report/resources/io.h"

static void add_part(struct line *line, const char *text)
{
	if (*text)
		say(*line, "%s%s", line->s[0] ? "; " : "", text);
}

static struct line rest_in_words(const struct frame *frame, uint64_t bytes, const char *what)
{
	struct line line = { "" };

	if (bytes)
		say(line, "%s is of other %s, which have no row", rate_in_words(frame, bytes).s,
		    what);
	return line;
}

struct line io_report_losses(const struct frame *whole)
{
	struct line line = { "" };

	add_part(&line, rest_in_words(whole, whole->disk_io.rest.all, "files").s);
	add_part(&line, rest_in_words(whole, whole->network.rest.all, "connections").s);
	add_part(&line, report_full_table(&whole->loss, TABLE_FILES).s);
	add_part(&line, report_full_table(&whole->loss, TABLE_CONNECTIONS).s);
	/* From Linux 7.0 a hook can be preempted, and until it goes on no other task runs it. */
	if (real(whole->loss.recursion) > 0)
		say(line, "%sthe kernel skipped %s runs of our hooks, so bytes may be missing",
		    line.s[0] ? "; " : "", brief_count(real(whole->loss.recursion)).s);
	return line;
}

static void write_totals(struct sheet *sheet, const struct frame *frame)
{
	uint64_t read = 0, written = 0, sent = 0, received = 0;

	list_each(file, &frame->disk_io.files) {
		read += file->read_bytes;
		written += file->write_bytes;
	}
	list_each(connection, &frame->network.connections) {
		sent += connection->sent_bytes;
		received += connection->received_bytes;
	}
	if (frame->disk_io.known)
		fprintf(sheet->out, "  disks: read %s, dirtied %s, and written by its end %s\n",
			brief_bytes(real(read)).s,
			brief_bytes(real(frame->disk_io.dirtied_bytes)).s,
			brief_bytes(real(written)).s);
	sheet_wide_table(sheet, file_report_table(frame), SUMMARY_ROWS_MAX);
	if (frame->network.known)
		fprintf(sheet->out, "  network: received %s, sent %s\n",
			brief_bytes(real(received)).s, brief_bytes(real(sent)).s);
	sheet_wide_table(sheet, network_report_table(frame), SUMMARY_ROWS_MAX);
}

static void write_warnings(struct sheet *sheet, const char *lead, const struct frame *own,
			   const struct frame *whole)
{
	const char *overflows = network_report_overflows(own, &sheet->arena);
	struct line losses = io_report_losses(whole);

	if (overflows)
		sheet_line(sheet, lead, overflows);
	if (losses.s[0])
		sheet_line(sheet, lead, losses.s);
}

void io_report_summary(struct sheet *sheet, const struct summary *summary)
{
	struct frame frame = { .disk_io = summary->disk_io, .network = summary->network };

	if (frame.disk_io.known || frame.network.known)
		frame.loss.recursion = summary->recursion;
	if (frame.disk_io.known)
		file_report_join_namesakes(&frame.disk_io, &sheet->arena);
	write_totals(sheet, &frame);
	write_warnings(sheet, "  ", &frame, &frame);
}

static void write_frame(struct sheet *sheet, const struct frame *whole)
{
	struct frame frame = sheet_frame(sheet, whole);
	struct table tables[] = { disk_report_table(&frame), file_report_table(&frame),
				  network_report_table(&frame) };

	if (!frame.disk_io.known && !frame.network.known) {
		sheet_line(sheet, "", "This frame has no I/O; it is recorded only with --io");
		return;
	}
	if (frame.disk_io.known)
		sheet_line(sheet, "", disk_report_headline(&frame, &sheet->arena));
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		if (tables[i].rows)
			sheet_line(sheet, "\n", tables[i].title);
		sheet_wide_table(sheet, tables[i], SIZE_MAX);
	}
	write_warnings(sheet, "! ", &frame, whole);
}

static void needs(struct settings *settings)
{
	settings->io = true;
}

const struct report io_report = { .name = "io", .needs = needs, .write = write_frame };
