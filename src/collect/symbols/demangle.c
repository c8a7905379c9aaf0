#include "collect/symbols/demangle.h"

#include <libiberty/demangle.h>

#include "base/memory.h"

/* libiberty's own limit is 1,024 bytes, which real templates pass. This much fits on its stack. */
#define MANGLED_MAX 16384

/* libiberty lets a program bring these. Its own come with an xcalloc(), which we have already. */
void *xmalloc(size_t size)
{
	return xcalloc(size, 1);
}

void *xrealloc(void *memory, size_t size)
{
	memory = realloc(memory, MAX(size, 1));
	if (!memory)
		abort();
	return memory;
}

static char *demangle_with(const char *name, int options)
{
	if (name[0] != '_' || strlen(name) > MANGLED_MAX)
		return NULL;
	return cplus_demangle(name, name[1] == 'D' ? DMGL_DLANG
						   : DMGL_AUTO | DMGL_NO_RECURSE_LIMIT | options);
}

char *demangle_name(const char *name)
{
	return demangle_with(name, 0);
}

char *demangle_signature(const char *name)
{
	return demangle_with(name, DMGL_PARAMS | DMGL_ANSI);
}
