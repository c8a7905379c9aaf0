#include "collect/memory/moved_pages.h"

#include <fcntl.h>
#include <unistd.h>

#define MOVED_PAGES_MAX 262144
#define LOOKS_MAX 8192 /* in one frame; the others have their turn in the next ones */
#define PAGEMAP_PRESENT (UINT64_C(1) << 63)

/* Of the first pages of the list, which only grows at its end meanwhile. */
struct pagemap_look {
	struct inquiry inquiry;
	size_t count;
	struct {
		int pid;
		bool is_there;
		uint64_t address;
	} pages[];
};

bool moved_pages_add(struct moved_pages *moved, const struct held_page *page)
{
	if (moved->pages.n >= MOVED_PAGES_MAX)
		return false;
	*list_add(NULL, &moved->pages) = *page;
	return true;
}

static void run_look(struct inquiry *inquiry)
{
	struct pagemap_look *look = (struct pagemap_look *)inquiry;
	uint64_t page_size = (uint64_t)getpagesize(), entry;
	int fd = -1;

	for (size_t i = 0; i < look->count; i++) {
		if (!i || look->pages[i].pid != look->pages[i - 1].pid) {
			char path[32];

			if (fd >= 0)
				close(fd);
			snprintf(path, sizeof(path), "/proc/%d/pagemap", look->pages[i].pid);
			fd = open(path, O_RDONLY | O_CLOEXEC);
		}
		look->pages[i].is_there =
			fd >= 0 &&
			pread(fd, &entry, sizeof(entry),
			      (off_t)(look->pages[i].address / page_size * sizeof(entry))) ==
				sizeof(entry) &&
			entry & PAGEMAP_PRESENT;
	}
	if (fd >= 0)
		close(fd);
}

/* Those that are still there go to the end. */
static void take_answer(struct moved_pages *moved, const struct pagemap_look *look)
{
	for (size_t i = 0; i < look->count; i++) {
		struct held_page page = moved->pages.v[i];

		if (look->pages[i].is_there)
			*list_add(NULL, &moved->pages) = page;
	}
	moved->pages.n -= look->count;
	memmove(moved->pages.v, moved->pages.v + look->count,
		moved->pages.n * sizeof(*moved->pages.v));
}

void moved_pages_refresh(struct moved_pages *moved)
{
	if (!moved->inquiries)
		moved->inquiries = inquiries_new();

	struct pagemap_look *look = (struct pagemap_look *)inquiries_take(moved->inquiries);

	if (look)
		take_answer(moved, look);
	free(look);

	size_t count = MIN(moved->pages.n, LOOKS_MAX);

	if (!count || inquiries_open(moved->inquiries))
		return;
	look = xcalloc(1, sizeof(*look) + count * sizeof(*look->pages));
	look->inquiry.run = run_look;
	look->count = count;
	for (size_t i = 0; i < count; i++) {
		look->pages[i].pid = moved->pages.v[i].pid;
		look->pages[i].address = moved->pages.v[i].address;
	}
	inquiries_ask(moved->inquiries, &look->inquiry);
}

void moved_pages_free(struct moved_pages *moved)
{
	inquiries_free(moved->inquiries);
	free(moved->pages.v);
}
