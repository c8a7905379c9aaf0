/*
 * Text to a Zstandard file that can be cut or entered anywhere. It is a run of segments, which zstd
 * calls frames. Each begins with a line and needs nothing that came before it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct packer;

struct packer *packer_new(void);
void packer_free(struct packer *packer); /* takes NULL too */
/*
 * Takes whole lines, or none. With what it returned before, the result can be unpacked to their
 * end. It is good until the next call. With `ends`, the file is complete after it.
 */
const char *packer_pack(struct packer *packer, const char *lines, size_t *size, bool ends);
