#include "collect/tables/capstone.h"

#include <dlfcn.h>

#ifdef __x86_64__

#define NAME_OF(major) "libcapstone.so." #major
#define LIBRARY(major) NAME_OF(major)

bool capstone_load(struct capstone *capstone)
{
	void *library = dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW);

	if (library)
		*capstone =
			(struct capstone){ dlsym(library, "cs_open"), dlsym(library, "cs_option"),
					   dlsym(library, "cs_malloc"),
					   dlsym(library, "cs_disasm_iter"),
					   dlsym(library, "cs_regs_access") };
	return library;
}

#endif
