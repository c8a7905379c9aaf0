/* Only for the static build, which must not load the libraries of the machine that it is on. */
#include <nss.h>

#include "collect/spans/libpfm.h"
#include "collect/tables/capstone.h"

static __attribute__((constructor)) void use_local_users(void)
{
	__nss_configure_lookup("passwd", "files");
}

/* In place of the one in libsampletop.a, which the linker then leaves out. */
bool libpfm_load(struct libpfm *libpfm, struct error *error)
{
	*libpfm = (struct libpfm){ pfm_initialize, pfm_get_os_event_encoding };
	return true;
}

#ifdef __x86_64__
bool capstone_load(struct capstone *capstone)
{
	*capstone =
		(struct capstone){ cs_open, cs_option, cs_malloc, cs_disasm_iter, cs_regs_access };
	return true;
}
#endif
