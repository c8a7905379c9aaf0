#include "collect/stacks/line_service.h"

#include "base/clock.h"

#define HELPERS_MAX 16
#define HELPERS_BYTES_MAX (512 << 20) /* but the one that was used last may have more */
#define IDLE_NS (10 * NS_PER_SEC)     /* its open file keeps a file system from being unmounted */

void line_service_add(struct line_service *service, struct lined_file file)
{
	*list_add(NULL, &service->files) = file;
}

void line_service_remove(struct line_service *service, uint32_t slot)
{
	list_keep(file, &service->files, file->slot != slot);
}

static void take_answer(struct line_service *service, struct errand *errand)
{
	bool is_gone = errand->result == ERRAND_NOT_FOUND;

	service->asking--;
	list_each(file, &service->files)
		if (file->slot == errand->slot && !file_lines_take(file->lines, errand) && !is_gone)
			service->note =
				text_sentence("%.100s has no lines or inlined functions here, as "
					      "its debug information "
					      "is damaged, or takes over 1 GB or 20 s to read",
					      file->file_event->path.names);
}

/* Ends at most one, as that takes a moment. */
static void limit_helpers(struct line_service *service)
{
	struct file_lines *oldest = NULL;
	size_t count = service->asking, bytes = 0;

	list_each(file, &service->files) {
		bytes += file->lines->helper_bytes;
		if (!file->lines->helper.pid)
			continue;
		count++;
		if (!oldest || file->lines->answered_at < oldest->answered_at)
			oldest = file->lines;
	}
	if (oldest && (count > HELPERS_MAX || (count > 1 && bytes > HELPERS_BYTES_MAX) ||
		       clock_now() > oldest->answered_at + IDLE_NS))
		file_lines_rest(oldest);
}

void line_service_step(struct line_service *service, bool urgent)
{
	struct errand errand;

	while (service->asking && symbol_loader_take(service->loader, &errand))
		take_answer(service, &errand);
	errand = (struct errand){ .asked_ns = clock_now() };
	list_each(file, &service->files) {
		if (service->asking == HELPERS_MAX || !file_lines_ask(file->lines, urgent, &errand))
			continue;
		errand.slot = file->slot;
		errand.file_event = *file->file_event;
		symbol_loader_ask(service->loader, &errand);
		service->asking++;
	}
	limit_helpers(service);
}

void line_service_close(struct line_service *service)
{
	symbol_loader_free(service->loader);
	free(service->files.v);
}
