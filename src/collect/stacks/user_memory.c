#include "collect/stacks/user_memory.h"

#include <stdlib.h>
#include <string.h>

/* Debian calls every 6.1 "6.1.0-N", and gives the true number after its own name. */
bool user_memory_is_safe(const char *release, const char *version, struct error *why)
{
	const char *debian = strstr(version, "Debian ");
	const char *at = debian ? debian + strlen("Debian ") : release;
	long numbers[3] = { 0 };

	for (int i = 0; i < 3; i++) {
		char *end;

		numbers[i] = strtol(at, &end, 10);
		if (*end != '.')
			break;
		at = end + 1;
	}

	long major = numbers[0], minor = numbers[1], patch = numbers[2];

	if (major > 6 || (major == 6 && (minor > 3 || (minor == 3 && patch >= 10) ||
					 (minor == 1 && patch >= 36))))
		return true;
	return fail(why,
		    "to read user memory in an interrupt can deadlock Linux %ld.%ld.%ld, so stacks "
		    "end at "
		    "their first user function; boot 6.1.36, 6.3.10 or any from 6.4",
		    major, minor, patch);
}
