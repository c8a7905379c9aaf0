#include "collect/tables/stack_state.h"

#ifdef __x86_64__
#define PUSHED_BY_CALL 8
#define LINK_REGISTER 0
#else
#define PUSHED_BY_CALL 0
#define LINK_REGISTER DWARF_LR
#endif

#define DEPTH_MAX (1 << 28)

struct stack_state stack_state_at_entry(void)
{
	return (struct stack_state){ PUSHED_BY_CALL,
				     NOT_KNOWN,
				     { [TRACKED_LINK] = PUSHED_BY_CALL } };
}

static int32_t place_of(const struct stack_state *state, const struct effect *effect)
{
	int32_t base = effect->base == TRACKED_SP   ? state->sp
		       : effect->base == TRACKED_FP ? state->fp
						    : NOT_KNOWN;
	int64_t place = (int64_t)base - effect->offset;

	return base == NOT_KNOWN || llabs(place) > DEPTH_MAX ? NOT_KNOWN : (int32_t)place;
}

static void apply(struct stack_state *state, const struct effect *effect)
{
	int32_t place = place_of(state, effect);

	if (effect->tracked == TRACKED_SP) {
		if (effect->kind != EFFECT_STORE)
			state->sp = effect->kind == EFFECT_SET ? place : NOT_KNOWN;
		return;
	}

	int32_t *kept = &state->kept[effect->tracked];

	if (effect->kind == EFFECT_STORE) {
		if (*kept == IN_ITS_REGISTER && place > 0)
			*kept = place;
		return;
	}
	if (effect->tracked == TRACKED_FP)
		state->fp = effect->kind == EFFECT_SET ? place : NOT_KNOWN;
	if (effect->kind == EFFECT_LOAD && place > 0 && *kept == place)
		*kept = IN_ITS_REGISTER;
	else if (*kept == IN_ITS_REGISTER)
		*kept = NOT_KNOWN;
}

/* The child of a clone gives up its caller's frame pointer, or its return address, unsaved. */
struct stack_state stack_state_after(struct stack_state state,
				     const struct instruction *instruction)
{
	bool gives_up =
		(instruction->zeroes_fp && state.kept[TRACKED_FP] == IN_ITS_REGISTER) ||
		(instruction->flow == FLOW_CALL && state.kept[TRACKED_LINK] == IN_ITS_REGISTER);

	state.is_outermost |= state.made_system_call && gives_up;
	state.made_system_call |= instruction->is_system_call;
	for (int i = 0; i < instruction->effect_count; i++)
		apply(&state, &instruction->effects[i]);
	return state;
}

static int32_t if_equal(int32_t a, int32_t b)
{
	return a == b ? a : NOT_KNOWN;
}

/* Where there is a frame pointer, an alloca() may have moved the stack on one way alone. */
bool stack_state_meet(struct stack_state *known, const struct stack_state *other)
{
	bool differ = known->sp != other->sp && known->sp != NOT_KNOWN && other->sp != NOT_KNOWN;

	known->sp = if_equal(known->sp, other->sp);
	known->fp = if_equal(known->fp, other->fp);
	for (int i = 0; i < TRACKED_SP; i++)
		known->kept[i] = if_equal(known->kept[i], other->kept[i]);
	known->made_system_call &= other->made_system_call;
	known->is_outermost &= other->is_outermost;
	return !differ || known->fp != NOT_KNOWN || known->is_outermost;
}

bool stack_state_matches(const struct stack_state *a, const struct stack_state *b)
{
	return a->sp == b->sp && (a->sp != NOT_KNOWN || (a->fp == b->fp && a->fp != NOT_KNOWN)) &&
	       !memcmp(a->kept, b->kept, sizeof(a->kept));
}

bool stack_state_equal(const struct stack_state *a, const struct stack_state *b)
{
	return a->sp == b->sp && a->fp == b->fp && !memcmp(a->kept, b->kept, sizeof(a->kept)) &&
	       a->made_system_call == b->made_system_call && a->is_outermost == b->is_outermost;
}

static struct kept_register kept_register_of(int32_t kept)
{
	return kept == NOT_KNOWN	 ? (struct kept_register){ KEPT_LOST }
	       : kept == IN_ITS_REGISTER ? (struct kept_register){ KEPT_SAME }
					 : (struct kept_register){ KEPT_AT_CFA, .offset = -kept };
}

struct unwind_rule stack_state_rule(const struct stack_state *state)
{
	bool by_sp = state->sp != NOT_KNOWN;
	int32_t link = state->kept[TRACKED_LINK];

	if (state->is_outermost)
		return (struct unwind_rule){ RULE_END };
	if (link == NOT_KNOWN || (by_sp ? state->sp < link : state->fp == NOT_KNOWN))
		return (struct unwind_rule){ RULE_NONE };
	return (struct unwind_rule){
		RULE_PLAIN,
		by_sp ? DWARF_SP : DWARF_FP,
		.offset = by_sp ? state->sp : state->fp,
		.return_address =
			link == IN_ITS_REGISTER
				? (struct kept_register){ KEPT_IN_REGISTER, LINK_REGISTER }
				: kept_register_of(link),
		.frame_pointer = kept_register_of(state->kept[TRACKED_FP]),
		.spare = kept_register_of(state->kept[TRACKED_SPARE]),
	};
}
