#include "io/zstd/packer.h"

#include <zstd.h>

#include "base/memory.h"

/* Frames repeat each other, so a higher level pays. A jump has to unpack up to one segment. */
#define LEVEL 9
#define SEGMENT_BYTES (8 << 20)
#define WINDOW_LOG 21 /* 2 MB, which reaches the frame before also on 1,024 CPUs */
#define TABLE_LOG 18  /* the level's own tables would take ten times the memory */
#define MATCH_MIN 7   /* shorter matches are mostly digits that happen to agree */

struct packer {
	ZSTD_CCtx *context;
	ZSTD_outBuffer out;
	size_t taken; /* into the segment that is open */
};

struct packer *packer_new(void)
{
	struct packer *packer = xcalloc(1, sizeof(*packer));

	packer->context = xallocated(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(packer->context, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(packer->context, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(packer->context, ZSTD_c_hashLog, TABLE_LOG);
	ZSTD_CCtx_setParameter(packer->context, ZSTD_c_minMatch, MATCH_MIN);
	ZSTD_CCtx_setParameter(packer->context, ZSTD_c_checksumFlag, 1);
	return packer;
}

void packer_free(struct packer *packer)
{
	if (!packer)
		return;
	ZSTD_freeCCtx(packer->context);
	free(packer->out.dst);
	free(packer);
}

const char *packer_pack(struct packer *packer, const char *lines, size_t *size, bool ends)
{
	ZSTD_inBuffer in = { .src = lines, .size = *size };
	ZSTD_outBuffer *out = &packer->out;

	packer->taken += *size;
	ends |= packer->taken >= SEGMENT_BYTES;
	out->pos = 0;
	for (size_t left = packer->taken; left;) {
		if (out->pos == out->size) {
			out->size += ZSTD_CStreamOutSize();
			out->dst = xallocated(realloc(out->dst, out->size));
		}
		left = ZSTD_compressStream2(packer->context, out, &in,
					    ends ? ZSTD_e_end : ZSTD_e_flush);
		if (ZSTD_isError(left)) /* with these parameters, only for want of memory */
			xallocated(NULL);
	}
	packer->taken = ends ? 0 : packer->taken;
	*size = out->pos;
	return out->dst;
}
