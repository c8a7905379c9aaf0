#include "collect/why.h"

#include "base/clock.h"
#include "collect/instrument.h"
#include "feed/aid_choice.h"

struct why {
	struct aid_choice choice;
	unsigned chosen, refused; /* the second could not be opened, and are not tried again */
	bool has_chosen, has_asked;
};

static unsigned aids_of_kernel(const struct kernel *kernel)
{
	bool waits = kernel_has(kernel, FEATURE_WAITS), stacks = kernel_has(kernel, FEATURE_STACKS);
	bool io = kernel_has(kernel, FEATURE_FILES) || kernel_has(kernel, FEATURE_CONNECTIONS);

	return AID(MEMORY) | (waits ? AID(WAITS) : 0) | (io ? AID(IO) : 0) |
	       (kernel_has(kernel, FEATURE_NOISE) ? AID(NOISE) : 0) |
	       (stacks ? AID(CPU_STACKS) : 0) | (stacks && waits ? AID(HOLDER_STACKS) : 0) |
	       (stacks && kernel_has(kernel, FEATURE_MEMORY_STACKS) ? AID(MEMORY_STACKS) : 0);
}

struct settings why_settings(const struct collection *collection, struct settings asked)
{
	unsigned aids = collection->aids ? collection->aids : FIRST_AIDS;

	return aids_added(asked, aids & aids_of_kernel(&collection->kernel));
}

static bool wanted(const struct settings *settings)
{
	return settings->why;
}

static void read_bank(void *self, struct reading *reading)
{
	struct why *why = self;
	const struct frame *frame = reading->frame;

	if (why->has_asked)
		why->refused |= why->chosen & ~aids_on(&reading->next->settings);
	why->has_asked = false;
	if (reading->discarded || reading->last || frame->partial)
		return;
	why->chosen = aid_choice_take(&why->choice, frame) & aids_of_kernel(reading->kernel) &
		      ~why->refused;
	why->has_chosen = true;
}

static uint64_t step(void *self, struct collection *collection)
{
	const struct settings *now = &collection->plan.settings;
	struct why *why = self;
	struct error error;

	if (!why->has_chosen)
		return NEVER;
	why->has_chosen = false;
	collection->aids = why->chosen;

	struct settings next = why_settings(collection, *now);

	if (next.for_why != now->for_why)
		why->has_asked = collection_switch(collection, &next, &error);
	return NEVER;
}

const struct instrument why_instrument = {
	.size = sizeof(struct why),
	.wanted = wanted,
	.read = read_bank,
	.step = step,
};
