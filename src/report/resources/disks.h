/* The tables and sentences of the disks and their files. */
#pragma once

#include "report/resources/rows.h"

struct table disk_report_table(const struct frame *frame);
struct table file_report_table(const struct frame *frame);
/* The busiest disk, and who has put most load on it. */
const char *disk_report_headline(const struct frame *frame, struct arena *arena);
/* Sums the rows that differ only in their pids, as those of a build's compilers do. */
void file_report_join_namesakes(struct disk_io *io, struct arena *arena);
