/* What this kernel can give. A feature is on until an instrument turns it off, with the reason. */
#pragma once

#include "collect/bpf/object.h"

void features_set(struct kernel *kernel, int feature, int state, const char *why);
/* Turns it off if one of the programs is not attached, unless it is off for another reason. */
void features_require(struct kernel *kernel, int feature, struct bpf_program *const *programs,
		      const char *remedy);
/* Turns it off for want of that hook. */
void features_lack(struct kernel *kernel, int feature, const char *hook, const char *remedy);
/*
 * For the feature of an optional object that `reads` so much of the kernel's memory: turns it off
 * in lockdown, or for want of a hook. Returns whether it is still on. It takes the kernel's BTF.
 */
bool features_require_hooks(struct kernel *kernel, int feature, const struct object_hook *hooks,
			    const char *reads);
/* Turns it off if `code`, the errno of loading its programs, is one. */
void features_note_load(struct kernel *kernel, int feature, int code);
/* Fails with `lead` and the reason, if the feature is off or `code` is an errno. */
bool features_explain(const struct kernel *kernel, int feature, int code, const char *lead,
		      struct error *error);
