#include "collect/bpf/features.h"

#include <assert.h>

void features_set(struct kernel *kernel, int feature, int state, const char *why)
{
	assert(why || state == FEATURE_ON);
	kernel->features[feature] =
		(struct feature){ .state = state, .why = arena_strdup(&kernel->arena, why) };
}

void features_lack(struct kernel *kernel, int feature, const char *hook, const char *remedy)
{
	struct error why;

	fail(&why, "this kernel offers no hook on %s; %s", hook, remedy);
	features_set(kernel, feature, FEATURE_UNSUPPORTED, why.text);
}

void features_require(struct kernel *kernel, int feature, struct bpf_program *const *programs,
		      const char *remedy)
{
	const char *hook = loader_missing(programs);

	if (hook && kernel_has(kernel, feature))
		features_lack(kernel, feature, hook, remedy);
}
