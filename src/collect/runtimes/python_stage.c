#include "collect/runtimes/python_stage.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "python.skel.h"

/* A tail call cannot change a program's type, nor the hook that one with types is made for. */
static int make_like(struct bpf_program *stage, const struct bpf_program *taker)
{
	bpf_program__set_type(stage, bpf_program__type(taker));
	bpf_program__set_expected_attach_type(stage, bpf_program__expected_attach_type(taker));
	if (bpf_program__type(taker) != BPF_PROG_TYPE_TRACING)
		return 0;
	return -bpf_program__set_attach_target(stage, 0,
					       strchr(bpf_program__section_name(taker), '/') + 1);
}

int python_stage_add(const struct object *owner, const struct bpf_program *taker,
		     const struct bpf_map *stages, const struct stack_limits *limits)
{
	struct object *object = NULL;
	struct python_bpf *skeleton = OBJECT_OPEN(object, owner->kernel, python);

	if (!skeleton)
		return errno;
	skeleton->rodata->limits = *limits;
	loader_share_maps(object->bpf, owner->bpf);
	bpf_map__reuse_fd(skeleton->maps.stages, bpf_map__fd(stages));

	int code = make_like(skeleton->progs.python_stage, taker);

	code = code ? code : object_load(object, NULL);
	if (!code &&
	    bpf_map_update_elem(bpf_map__fd(stages), &(int){ STAGE_PYTHON },
				&(int){ bpf_program__fd(skeleton->progs.python_stage) }, BPF_ANY))
		code = errno;
	object_close(object);
	return code;
}
