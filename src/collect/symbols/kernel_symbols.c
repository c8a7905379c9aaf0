#include "collect/symbols/kernel_symbols.h"

#include <errno.h>

#include "base/text.h"

#include "samples.skel.h"

#define SYMBOLS_KEPT 65536

const char *kernel_symbol_in_full(struct kernel *kernel, uint64_t address)
{
	const char *full = kernel->samples->bss->symbol;

	/* Without this, the answer would be the name of the address before. */
	if (!loader_run(kernel->samples->progs.ask_symbol, address, 0)) {
		kernel->notice = text_sentence(
			"some kernel functions have no name, as the look-up failed: %s",
			strerror(errno));
		return NULL;
	}
	return !full[0] || full[0] == '0' ? NULL : full;
}

const char *kernel_symbol(struct kernel *kernel, uint64_t address, bool offset)
{
	if (!address)
		return NULL;
	if (kernel->symbols.count > SYMBOLS_KEPT)
		map_clear(&kernel->symbols);
	if (!kernel->symbols.key_size)
		kernel->symbols = MAP_OF(uint64_t[2], char[KEPT_SYMBOL_MAX]);

	char *name = map_get(&kernel->symbols, (uint64_t[2]){ address, offset });
	const char *full = name[0] ? NULL : kernel_symbol_in_full(kernel, address);

	if (full)
		text_append(name, KEPT_SYMBOL_MAX, "%.*s%s", (int)strcspn(full, offset ? "/" : "+"),
			    full, strchrnul(full, ' '));
	return name[0] ? name : NULL;
}
