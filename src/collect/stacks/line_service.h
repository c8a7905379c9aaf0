/* Sends the errands for the lines of all files, and keeps their helpers few and small. */
#pragma once

#include "base/text.h"
#include "collect/lines/file_lines.h"

/* Of a file that has lines. */
struct lined_file {
	uint32_t slot;
	struct file_lines *lines;
	const struct file_event *file_event;
};

struct line_service {
	struct symbol_loader *loader; /* apart from that of the names, which must not wait */
	LIST(struct lined_file) files;
	unsigned asking;
	struct sentence note; /* on the last file whose lines were given up */
};

void line_service_add(struct line_service *service, struct lined_file file);
void line_service_remove(struct line_service *service, uint32_t slot); /* it must not be asking */
void line_service_step(struct line_service *service, bool urgent);
void line_service_close(struct line_service *service);
