#include "collect/symbols/kernel_symbols.h"

#include <errno.h>

#include "base/text.h"

#include "samples.skel.h"

#define SYMBOLS_KEPT 65536

const char *kernel_symbol(struct kernel *kernel, uint64_t address, bool offset)
{
	if (!address)
		return NULL;
	if (kernel->symbols.count > SYMBOLS_KEPT)
		map_clear(&kernel->symbols);

	char *name = map_get(&kernel->symbols, (uint64_t[2]){ address, offset });

	if (!name[0]) {
		const char *full = kernel->samples->bss->symbol; /* name+0x1c/0x80 [module] */

		/* Without this, the answer would be the name of the address before. */
		if (!loader_run(kernel->samples->progs.ask_symbol, address, 0)) {
			fail(&kernel->trouble,
			     "some kernel functions have no name, as the look-up failed: %s",
			     strerror(errno));
			return NULL;
		}
		text_append(name, SYMBOL_MAX, "%.*s%s", (int)strcspn(full, offset ? "/" : "+"),
			    full, strchrnul(full, ' '));
	}
	return !name[0] || name[0] == '0' ? NULL : name;
}
