#include "stats/findings/own_code.h"

#include <fnmatch.h>

/* What a program waits or runs in, and has not written: the system's libraries, and runtimes. */
static const char *const system_files[] = {
	"libc.so*",  "libc-*", "libpthread*",	"ld-*",	      "libm.so*", "libstdc++*", "libc++*",
	"libgcc_s*", "*vdso*", "*threading.py", "*/queue.py", "queue.py", NULL,
};
static const char *const system_functions[] = {
	"_start",     "std::*",	   "core::*",	"alloc::*",   "<std::*", "<core::*",
	"<alloc::*",  "runtime.*", "syscall.*", "internal/*", "sync.*",	 "__gthread*",
	"__pthread*", "pthread_*", "__lll_*",	"*futex*",    "*@plt",	 NULL,
};

static bool matches_any(const char *const *patterns, const char *name)
{
	for (; name && *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

bool function_is_own_code(const struct function *function)
{
	return !function_in_kernel(function) && !matches_any(system_files, function->file) &&
	       !matches_any(system_functions, function->name);
}
