#include "collect/bpf/features.h"

#include <assert.h>

#include "collect/bpf/access.h"
#include "collect/bpf/hazards.h"

void features_set(struct kernel *kernel, int feature, int state, const char *why)
{
	assert(why || state == FEATURE_ON);
	kernel->features[feature] =
		(struct feature){ .state = state, .why = arena_strdup(&kernel->arena, why) };
}

void features_lack(struct kernel *kernel, int feature, const char *hook, const char *remedy)
{
	features_set(
		kernel, feature, FEATURE_UNSUPPORTED,
		arena_printf(&kernel->arena, "this kernel offers no hook on %s; %s", hook, remedy));
}

void features_require(struct kernel *kernel, int feature, struct bpf_program *const *programs,
		      const char *remedy)
{
	const char *hook = loader_missing(programs);

	if (hook && kernel_has(kernel, feature))
		features_lack(kernel, feature, hook, remedy);
}

bool features_require_hooks(struct kernel *kernel, int feature, const struct object_hook *hooks,
			    const char *reads)
{
	if (access_locked_down())
		features_set(kernel, feature, FEATURE_DENIED,
			     arena_printf(&kernel->arena,
					  "kernel lockdown (confidentiality) forbids reading %s; "
					  "boot with lockdown=integrity",
					  reads));
	for (; hooks && hooks->tracepoint && kernel_has(kernel, feature); hooks++)
		if (!hooks->optional && !loader_has_tracepoint(&kernel->loader, hooks->tracepoint))
			features_lack(kernel, feature, hooks->tracepoint,
				      loader_avoids(&kernel->loader, hooks->tracepoint)
					      ? IRQ_WORK_LOOP_REMEDY
					      : "boot one with tracing");
	return kernel_has(kernel, feature);
}

void features_note_load(struct kernel *kernel, int feature, int code)
{
	struct error why;

	if (!code)
		return;

	int state = access_explain_bpf(code, &why);

	features_set(kernel, feature, state, why.text);
}

bool features_explain(const struct kernel *kernel, int feature, int code, const char *lead,
		      struct error *error)
{
	struct error why;

	if (!kernel_has(kernel, feature))
		return fail(error, "%s: %.600s", lead, kernel->features[feature].why);
	if (!code)
		return true;
	access_explain_bpf(code, &why);
	return fail(error, "%s: %.600s", lead, why.text);
}
