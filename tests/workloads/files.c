/* Loads that read and write files in every way, and count the bytes. */
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "ring.h"

#define CHUNK 65536

static _Alignas(4096) char chunk[CHUNK];

/* A span of a file, in bytes. */
struct extent {
	int fd;
	long from, until;
};

static FRAME void write_chunks(struct extent file)
{
	for (long at = file.from; at < file.until; at += CHUNK)
		must(pwrite(file.fd, chunk, CHUNK, at) == CHUNK, "pwrite");
}

static FRAME void read_chunks(struct extent file)
{
	for (long at = file.from; at < file.until; at += CHUNK)
		must(pread(file.fd, chunk, CHUNK, at) == CHUNK, "pread");
}

static void read_by_ring(struct extent file)
{
	for (long at = file.from; at < file.until; at += CHUNK)
		must(ring_run((struct io_uring_sqe){ .opcode = IORING_OP_READ,
						     .fd = file.fd,
						     .off = at,
						     .addr = (uintptr_t)chunk,
						     .len = CHUNK }) == CHUNK,
		     "read");
}

static void touch_mapped(struct extent file, bool writes)
{
	volatile char *pages =
		mmap(NULL, file.until, PROT_READ | PROT_WRITE, MAP_SHARED, file.fd, 0);

	must(pages != MAP_FAILED, "mmap");
	for (long at = file.from; at < file.until; at += 4096) {
		char old = pages[at];

		if (writes)
			pages[at] = (char)(old + 1);
	}
}

/* It goes through the file once, and again for as long as SECONDS last. */
void load_file(struct job *job)
{
	const char *how = job->rest[1], *path = job->rest[2];
	long from = job->rest[3] ? strtol(job->rest[3], NULL, 10) << 20 : 0;
	struct extent file = { open(path, O_RDWR | O_CREAT | (strstr(how, "direct") ? O_DIRECT : 0),
				    0644),
			       from, from + (job->number << 20) };

	must(file.fd >= 0, path);
	memset(chunk, 1, sizeof(chunk));
	if (strstr(how, "cold"))
		must(!fsync(file.fd) && !posix_fadvise(file.fd, 0, 0, POSIX_FADV_DONTNEED),
		     "fadvise");
	if (strstr(how, "deleted"))
		must(!unlink(path), path);
	do {
		if (strstr(how, "mapped"))
			touch_mapped(file, strstr(how, "write"));
		else if (strstr(how, "ring"))
			read_by_ring(file);
		else
			(strstr(how, "write") ? write_chunks : read_chunks)(file);
		if (strstr(how, "sync"))
			must(!fsync(file.fd), "fsync");
	} while (running(job));
	report(job, "\"bytes\":%ld,", file.until - file.from);
}

/* The heavy one comes last, when any table that cannot make room is full. */
void load_many_files(struct job *job)
{
	char name[32];
	int fd = -1;

	for (long i = 0; i <= job->number; i++) {
		snprintf(name, sizeof(name), i < job->number ? "%ld" : "heavy", i);
		fd = open(name, O_WRONLY | O_CREAT, 0644);
		must(fd >= 0, name);
		if (i < job->number)
			must(write(fd, chunk, 4096) == 4096 && !close(fd), name);
	}
	write_chunks((struct extent){ fd, 0, 8 << 20 });
	must(!syncfs(fd), "syncfs");
	report(job, "\"bytes\":%ld,\"heavy_bytes\":%d,", job->number * 4096 + (8 << 20), 8 << 20);
}

void load_small_reads(struct job *job)
{
	int fd = open(job->rest[0], O_RDONLY | O_DIRECT);
	long calls = 0;

	for (; calls % 64 || running(job); calls++)
		must(pread(fd, chunk, 4096, calls % 256 * 4096) == 4096, job->rest[0]);
	report(job, "\"calls\":%ld,", calls);
}

static void ask_mapper(int control, unsigned long command, const char *disk, uint64_t sectors)
{
	struct {
		struct dm_ioctl head;
		struct dm_target_spec target;
		char parameters[64];
	} request = { { { DM_VERSION_MAJOR },
			sizeof(request),
			sizeof(request.head),
			!!disk,
			.name = "stacked" },
		      { .length = sectors, .target_type = "linear" } };

	snprintf(request.parameters, sizeof(request.parameters), "%s 0", disk ? disk : "");
	must(!ioctl(control, command, &request), "device mapper");
}

/* Puts /dev/dm-0 on top of the disk in REST, or with none, takes it away. */
void load_stack_disk(struct job *job)
{
	int control = open("/dev/mapper/control", O_RDWR);
	uint64_t bytes = 0;

	if (!job->rest[0]) {
		ask_mapper(control, DM_DEV_REMOVE, NULL, 0);
		return;
	}
	must(!ioctl(open(job->rest[0], O_RDONLY), BLKGETSIZE64, &bytes), job->rest[0]);
	ask_mapper(control, DM_DEV_CREATE, NULL, 0);
	ask_mapper(control, DM_TABLE_LOAD, job->rest[0], bytes / 512);
	ask_mapper(control, DM_DEV_SUSPEND, NULL, 0); /* which resumes it, without the flag */
}
