#include "collect/spans/libpfm.h"

#include <dlfcn.h>

bool libpfm_load(struct libpfm *libpfm, struct error *error)
{
	void *library = dlopen("libpfm.so.4", RTLD_NOW);

	*libpfm = (struct libpfm){ 0 };
	if (library)
		*libpfm = (struct libpfm){ dlsym(library, "pfm_initialize"),
					   dlsym(library, "pfm_get_os_event_encoding") };
	return (libpfm->initialize && libpfm->encode) ||
	       fail(error, "a CPU's own events need the package libpfm4 (%s)", dlerror());
}
