#include "collect/tables/flow.h"

#include "base/map.h"
#include "collect/tables/stack_state.h"

#define NOWHERE (-1)
#define RETURN_PASSES 64
#define ROUNDS_MAX 3
#define STEPS_FOR_EACH 64 /* instruction: all trials together give up beyond that */

enum { UNREACHED, REACHED, IN_DOUBT };

/* What is known of one instruction. */
struct flow_node {
	struct stack_state state;
	int target, next; /* places in the list, or NOWHERE */
	uint32_t trial;	  /* that reached it first */
	uint8_t status;
	bool is_called, is_jumped_to, is_pointed_to, is_named;
	bool is_fallen_into; /* from an instruction that is no call */
	bool may_return;
	bool is_last_call; /* its callee is seen to be one that does not return */
};

struct flow_change {
	int place;
	struct flow_node before;
};

struct flow_step {
	int place;
	struct stack_state state;
};

struct flow_graph {
	const struct instruction *code;
	struct flow_node *nodes;
	int count;
	size_t steps_left;

	/* Of the trial that is under way: it supposes a state at one place, and follows that. */
	uint32_t trial;
	LIST(struct flow_change) changes;
	LIST(struct flow_step) steps, returns; /* from calls, which go last */
	bool is_wrong, is_misaligned, is_confirmed, jumps_indirectly;
	bool has_prologue; /* it has saved one of its caller's registers before a call */
};

static int place_at(const struct flow_graph *flow, uint64_t address)
{
	int low = 0, high = flow->count;

	while (low < high) {
		int middle = low + (high - low) / 2;

		if (flow->code[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < flow->count && flow->code[low].address == address ? low : NOWHERE;
}

static void link_nodes(struct flow_graph *flow)
{
	for (int i = 0; i < flow->count; i++) {
		const struct instruction *own = &flow->code[i];
		struct flow_node *node = &flow->nodes[i];

		node->target = own->target ? place_at(flow, own->target) : NOWHERE;
		node->next = i + 1 < flow->count && own[1].address == own->address + own->size
				     ? i + 1
				     : NOWHERE;
		if (node->target != NOWHERE) {
			struct flow_node *target = &flow->nodes[node->target];

			*(own->flow == FLOW_CALL   ? &target->is_called
			  : own->flow == FLOW_NEXT ? &target->is_pointed_to
						   : &target->is_jumped_to) = true;
		}
		if (node->next != NOWHERE && (own->flow == FLOW_NEXT || own->flow == FLOW_BRANCH))
			node[1].is_fallen_into = !own->is_padding || node->is_fallen_into;
	}
}

static bool begins_function(const struct flow_node *node)
{
	return node->is_called || (node->is_named && !node->is_fallen_into);
}

/* What follows a call and any padding; NULL where the code ends. */
static const struct flow_node *after_call(const struct flow_graph *flow, int call)
{
	int next = flow->nodes[call].next;

	while (next != NOWHERE && flow->code[next].is_padding)
		next = flow->nodes[next].next;
	return next == NOWHERE ? NULL : &flow->nodes[next];
}

/* A function that is anywhere the last thing that another calls, as abort() is, does not return. */
static void find_last_calls(struct flow_graph *flow)
{
	struct map callees = MAP_OF(uint64_t, bool);

	for (int i = 0; i < flow->count; i++) {
		if (flow->code[i].flow != FLOW_CALL)
			continue;

		const struct flow_node *next = after_call(flow, i);

		/* Within a function, only what is jumped to is aligned. */
		flow->nodes[i].is_last_call = !next || begins_function(next) ||
					      next->is_pointed_to ||
					      (next != &flow->nodes[i + 1] && !next->is_jumped_to);
		if (flow->code[i].target && next && begins_function(next))
			map_get(&callees, &flow->code[i].target);
	}
	for (int i = 0; i < flow->count; i++)
		if (flow->code[i].flow == FLOW_CALL && map_find(&callees, &flow->code[i].target))
			flow->nodes[i].is_last_call = true;
	map_clear(&callees);
}

/* What lies outside this code is taken to return. */
static bool may_return_from(const struct flow_graph *flow, int place)
{
	return place == NOWHERE || flow->nodes[place].may_return;
}

static bool may_return(const struct flow_graph *flow, int place)
{
	const struct flow_node *node = &flow->nodes[place];

	switch (flow->code[place].flow) {
	case FLOW_NEXT:
		return may_return_from(flow, node->next);
	case FLOW_CALL:
		return !node->is_last_call && may_return_from(flow, node->target) &&
		       may_return_from(flow, node->next);
	case FLOW_BRANCH:
		return may_return_from(flow, node->target) || may_return_from(flow, node->next);
	case FLOW_JUMP:
		return may_return_from(flow, node->target);
	default:
		return flow->code[place].flow != FLOW_STOP;
	}
}

/* What follows a call that does not return is some other code. Each pass finds a level of callers.
 */
static void find_dead_ends(struct flow_graph *flow)
{
	bool changed = true;

	for (int pass = 0; changed && pass < RETURN_PASSES; pass++) {
		changed = false;
		for (int i = flow->count; i--;)
			if (!flow->nodes[i].may_return && may_return(flow, i))
				changed = flow->nodes[i].may_return = true;
	}
}

/* At a return or a tail call, all must be as it was at the entry. */
static void leave(struct flow_graph *flow, const struct stack_state *state, bool must_match)
{
	struct stack_state entry = stack_state_at_entry();

	flow->is_confirmed |= stack_state_matches(state, &entry);
	flow->is_wrong |= must_match && state->sp != NOT_KNOWN && state->sp != entry.sp;
}

static void go_to(struct flow_graph *flow, int place, const struct stack_state *state)
{
	if (place == NOWHERE)
		leave(flow, state, false);
	else
		*list_add(NULL, &flow->steps) = (struct flow_step){ place, *state };
}

static void go_past(struct flow_graph *flow, int place)
{
	const struct flow_node *node = &flow->nodes[place];
	int kind = flow->code[place].flow;
	struct stack_state after = stack_state_after(node->state, &flow->code[place]);

	flow->is_wrong |= kind == FLOW_INVALID;
	flow->jumps_indirectly |= kind == FLOW_JUMP_INDIRECT;
	if (kind == FLOW_RETURN && !after.is_outermost)
		leave(flow, &after, true);
	if (kind == FLOW_BRANCH || kind == FLOW_JUMP)
		go_to(flow, node->target, &after);
	if ((kind == FLOW_NEXT || kind == FLOW_BRANCH) && node->next != NOWHERE)
		go_to(flow, node->next, &after);
	/* The ABI has the stack aligned at a call. Compilers bend that, so it proves nothing wrong.
	 */
	flow->is_misaligned |= kind == FLOW_CALL && after.sp != NOT_KNOWN && after.sp % 16;
	flow->has_prologue |= kind == FLOW_CALL &&
			      (after.kept[TRACKED_FP] > 0 || after.kept[TRACKED_SPARE] > 0) &&
			      after.kept[TRACKED_LINK] > 0;
	if (kind == FLOW_CALL && !node->is_last_call && may_return_from(flow, node->target))
		*list_add(NULL, &flow->returns) = (struct flow_step){ node->next, after };
}

/* If a call is followed by code that a jump has reached in another state, it does not return. */
static void take_step(struct flow_graph *flow, struct flow_step step, bool is_return)
{
	struct flow_node *node = &flow->nodes[step.place], before = *node;
	struct stack_state met = node->status == REACHED ? node->state : step.state;

	/* A function that the outermost code jumps to returns to whoever else calls it. */
	if (node->status == IN_DOUBT || (step.state.is_outermost && node->is_called))
		return;
	if (!stack_state_meet(&met, &step.state)) {
		flow->is_wrong |= !is_return;
		return;
	}
	if (node->status == REACHED && node->trial != flow->trial)
		flow->is_confirmed |= stack_state_matches(&node->state, &step.state);
	if (node->status == REACHED && stack_state_equal(&met, &node->state))
		return;
	*list_add(NULL, &flow->changes) = (struct flow_change){ step.place, before };
	node->trial = node->status == REACHED ? node->trial : flow->trial;
	node->status = REACHED;
	node->state = met;
	go_past(flow, step.place);
}

static void run_trial(struct flow_graph *flow, int place, struct stack_state state)
{
	flow->trial++;
	flow->changes.n = flow->steps.n = flow->returns.n = 0;
	flow->has_prologue = flow->is_wrong = flow->is_misaligned = flow->is_confirmed =
		flow->jumps_indirectly = false;
	go_to(flow, place, &state);
	while (!flow->is_wrong && (flow->steps.n || flow->returns.n)) {
		if (!flow->steps_left)
			flow->is_wrong = true;
		else if (flow->steps_left--, flow->steps.n)
			take_step(flow, flow->steps.v[--flow->steps.n], false);
		else
			take_step(flow, flow->returns.v[--flow->returns.n], true);
	}
}

/* With `doubts`, what only this trial has reached is not tried again. */
static void undo_trial(struct flow_graph *flow, bool doubts)
{
	while (flow->changes.n) {
		const struct flow_change *change = &flow->changes.v[--flow->changes.n];

		flow->nodes[change->place] = change->before;
		if (doubts && change->before.status == UNREACHED)
			flow->nodes[change->place].status = IN_DOUBT;
	}
}

static void follow_entry(struct flow_graph *flow, int place, struct stack_state state)
{
	run_trial(flow, place, state);
	if (flow->is_wrong)
		undo_trial(flow, true);
}

/*
 * What is left is reached through pointers: a function, or a case of a switch. Only one depth can
 * lead to a return, or to known code, so a trial that does so is right. A function that never
 * returns must have a prologue, or its address in the code.
 */
static void follow_the_rest(struct flow_graph *flow)
{
	struct stack_state at_switch = stack_state_at_entry();

	for (int i = 0; i < flow->count; i++) {
		const struct flow_node *node = &flow->nodes[i];

		for (int turn = 0; turn < 2 && node->status == UNREACHED && !node->is_fallen_into &&
				   !flow->code[i].is_padding;
		     turn++) {
			run_trial(flow, i, turn ? at_switch : stack_state_at_entry());

			bool is_vouched_for =
				!turn && !node->is_jumped_to &&
				(flow->has_prologue || (node->is_pointed_to && !node->may_return &&
							!flow->jumps_indirectly));

			if (flow->is_wrong || flow->is_misaligned ||
			    !(flow->is_confirmed || is_vouched_for))
				undo_trial(flow, false);
		}
		if (node->status == REACHED && flow->code[i].flow == FLOW_JUMP_INDIRECT)
			at_switch = node->state;
	}
}

static void follow_all(struct flow_graph *flow, int first)
{
	struct stack_state outermost = stack_state_at_entry();

	for (int i = 0; i < flow->count; i++)
		flow->nodes[i].status = UNREACHED;
	outermost.is_outermost = true;
	if (first != NOWHERE)
		follow_entry(flow, first, outermost);
	/* A symbol that is jumped to may be a label, or the cold part of a function. */
	for (int i = 0; i < flow->count; i++) {
		const struct flow_node *node = &flow->nodes[i];

		if (node->is_called ||
		    (begins_function(node) && !node->is_jumped_to && !node->status))
			follow_entry(flow, i, stack_state_at_entry());
	}
	follow_the_rest(flow);
}

/*
 * Code that follows a call may belong to the function that jumps to it. If no such jump could be
 * followed, the call is no longer trusted to return. Returns whether there was such a call.
 */
static bool doubt_calls(struct flow_graph *flow)
{
	bool *is_confirmed = xcalloc((size_t)flow->count, sizeof(bool)), any = false;

	for (int i = 0; i < flow->count; i++)
		if (flow->nodes[i].status == REACHED && flow->nodes[i].target != NOWHERE)
			is_confirmed[flow->nodes[i].target] = true;
	for (int i = 0; i < flow->count; i++) {
		struct flow_node *node = &flow->nodes[i];
		const struct flow_node *next = flow->code[i].flow == FLOW_CALL &&
							       node->status == REACHED &&
							       !node->is_last_call
						       ? after_call(flow, i)
						       : NULL;

		if (next && next->status == REACHED && next->is_jumped_to &&
		    !is_confirmed[next - flow->nodes])
			any = node->is_last_call = true;
	}
	free(is_confirmed);
	return any;
}

/* The C library gives the kernel such code, for a signal's handler to return to. */
static bool ends_signal(const struct flow_graph *flow, int place)
{
	return place >= 0 && place + 1 < flow->count && flow->code[place].names_sigreturn &&
	       flow->code[place + 1].is_system_call;
}

/* The call by which the child of a clone gives up its caller has none either. */
static struct unwind_rule rule_at(const struct flow_graph *flow, int place)
{
	struct stack_state state = flow->nodes[place].state;

	if (flow->nodes[place].status != REACHED)
		return (struct unwind_rule){ RULE_NONE };
	if (flow->code[place].flow == FLOW_CALL)
		state.is_outermost = stack_state_after(state, &flow->code[place]).is_outermost;
	return stack_state_rule(&state);
}

static range_list rules_of(const struct flow_graph *flow)
{
	static const struct unwind_rule signal = { RULE_SIGNAL };
	range_list ranges = { 0 };

	for (int i = 0; i < flow->count; i++) {
		const struct instruction *own = &flow->code[i];
		struct unwind_rule rule = rule_at(flow, i);
		/* A return address is looked up by the byte before it. */
		bool lends_byte = ends_signal(flow, i + 1);

		/* A thread that is in that system call has its pc just behind it. */
		if (ends_signal(flow, i) || ends_signal(flow, i - 1) ||
		    (ends_signal(flow, i - 2) && rule.kind == RULE_NONE))
			rule = signal;
		if (rule.kind != RULE_NONE && own->size > lends_byte)
			ranges_add(&ranges, own->address, own->size - lends_byte, rule);
		if (lends_byte)
			ranges_add(&ranges, own->address + own->size - 1, 1, signal);
	}
	return ranges;
}

range_list flow_rules(const struct bare_functions *bare)
{
	struct flow_graph flow = { bare->code.v, xcalloc(bare->code.n, sizeof(struct flow_node)),
				   (int)bare->code.n, STEPS_FOR_EACH * bare->code.n };
	int place, rounds = 0;

	link_nodes(&flow);
	list_each(symbol, &bare->symbols)
		if ((place = place_at(&flow, *symbol)) != NOWHERE)
			flow.nodes[place].is_named = true;
	find_last_calls(&flow);
	find_dead_ends(&flow);
	do
		follow_all(&flow, bare->first ? place_at(&flow, bare->first) : NOWHERE);
	while (++rounds < ROUNDS_MAX && doubt_calls(&flow));

	range_list ranges = rules_of(&flow);

	free(flow.nodes);
	free(flow.changes.v);
	free(flow.steps.v);
	free(flow.returns.v);
	return ranges;
}
