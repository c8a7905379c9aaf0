/* The two pages that open on a span: its slow calls beside its usual ones, and one of those calls.
 */
#pragma once

#include "stats/call_picture.h"
#include "ui/view.h"

struct slow_calls {
	struct call_range range; /* as the user has chosen it, or else as it was last drawn */
	uint64_t lowest_ns, highest_ns; /* where the histogram's first and last rows begin */
	struct scroll calls, causes;
	bool has_call;	       /* which is open */
	struct slow_call call; /* a copy, as a slower one may put it out of the list */
	struct arena arena;    /* of that copy */
};

void slow_calls_draw(struct slow_calls *page, struct ui *ui, struct box box,
		     const struct span *span);
/* False for what is not theirs, and for Esc once no call is open. */
bool slow_calls_act(struct slow_calls *page, struct ui *ui, const struct span *span,
		    enum action_id action);
enum action_id slow_calls_click(struct slow_calls *page, int y, int x);
void slow_calls_reset(struct slow_calls *page);
