/*
 * Keys and what they do. Each view has a table of its own, which comes before the common ones. The
 * same rows make the help, the function bar and the menu.
 */
#pragma once

#include <curses.h>

#include "report/presentation.h"

#define CONTROL(letter) ((letter)&0x1f)
#define ENTER_KEYS '\r', '\n', KEY_ENTER
#define ESC_KEY CONTROL('[')

/* Keys that no keyboard has. They are what a click or a choice from the menu stands for. */
#define ACTION_KEY(action) (0x10000 + (int)(action))
#define TAB_KEY(tab) (0x20000 + (tab))

enum action_id {
	DO_NOTHING,

	/* Movements, and the two keys that any list has. */
	DO_UP,
	DO_DOWN,
	DO_LEFT,
	DO_RIGHT,
	DO_PAGE_UP,
	DO_PAGE_DOWN,
	DO_HOME,
	DO_END,
	DO_WHEEL_UP,
	DO_WHEEL_DOWN,
	DO_POINT, /* at a row, with the mouse */
	DO_ENTER,
	DO_BACK,

	/* Of the screen as a whole. */
	DO_NEXT_VIEW,
	DO_PREVIOUS_VIEW,
	DO_HELP,
	DO_MENU,
	DO_QUIT,
	DO_TOTALS,
	DO_ZERO,
	DO_STACKS,
	DO_COMMAND_LINES,
	DO_THEME,
	DO_SAVE,
	DO_REPORT,
	DO_REDRAW,

	/* Of a run that is being measured. */
	DO_SOURCE,
	DO_TICK,
	DO_FASTER,
	DO_SLOWER,
	DO_RATE,
	DO_ALLOW_RATE,
	DO_CPUS,
	DO_DELAY,
	DO_STREAM,
	DO_RING_SIZE,
	DO_IPI_FILTER,
	DO_GATHER,
	DO_PAUSE,
	DO_RECORD,
	DO_ARM,
	DO_NEXT_FIRING,
	DO_RECONNECT,

	/* Of a replay. */
	DO_PLAY,
	DO_STEP_BACK,
	DO_STEP,
	DO_PLAY_SLOWER,
	DO_PLAY_FASTER,
	DO_GO,
	DO_LEAP_BACK,
	DO_LEAP,
	DO_NEXT_SWITCH,
	DO_NEXT_DROP,
	DO_NEXT_PEAK,
	DO_FIND_CONDITION,
	DO_FIND_TASK,
	DO_FIND_AGAIN,
	DO_MARK,

	/* That several views have, each for its own rows. */
	DO_FILTER,
	DO_SEARCH,
	DO_NEXT_MATCH,
	DO_CLEAR,
	DO_REVERSE,
	DO_NEXT_PANE,

	/* Of one view. */
	DO_USER,
	DO_THREADS,
	DO_KTHREADS,
	DO_SLEEPERS,
	DO_GROUP,
	DO_TREE,
	DO_COLUMNS,
	DO_SIGNAL,
	DO_NICE_LESS,
	DO_NICE_MORE,
	DO_SORT_MEMORY,
	DO_SORT_CPU,
	DO_SORT_PID,
	DO_SORT_TIME,
	DO_SORT_LEFT,
	DO_SORT_RIGHT,
	DO_SORT_NAME,
	DO_ZOOM_IN,
	DO_ZOOM_OUT,
	DO_CLEAR_HITS,
	DO_ADD_SPAN,
	DO_DELETE_SPAN,
	DO_EXPLAIN,
	DO_RANGE_SHORTER,
	DO_RANGE_LONGER,
	DO_FUNCTIONS,
	DO_FUNCTION_ORDER,
	DO_CALLERS,
	DO_SOURCE_CODE,
	DO_LINES,
	DO_INTERPRETER,
	DO_OWN_WAITS,
	DO_LATENCIES,
};

#define IF_MEASURING (1U << ORIGIN_LIVE | 1U << ORIGIN_SSH)
#define IF_REPLAYING (1U << ORIGIN_REPLAY)

/* A table of them ends with DO_NOTHING. */
struct binding {
	enum action_id action;
	int keys[3];
	const char *help;  /* for the help and the menu, in up to BINDING_HELP_MAX characters */
	const char *label; /* for the function bar; neighbours with the same one share it */
	unsigned origins;  /* the feeds that have it, or 0 for all */
};

#define BINDING_HELP_MAX 29

extern const struct binding basic_keys[];  /* movements, Enter and Esc, which the help leaves out */
extern const struct binding common_keys[]; /* of every view */

/* The rows of some tables that hold for one feed. Of two with one key, the first is tried first. */
struct keymap {
	const struct binding *v[96];
	size_t n;
};

/* `origin` is NONE for the rows of all feeds. */
void keymap_add(struct keymap *keymap, const struct binding *table, int origin);
struct keymap keymap_of_view(const struct binding *own, int origin);	 /* over the common ones */
const struct binding *keymap_find(const struct keymap *keymap, int key); /* or NULL */
enum action_id keymap_action(const struct keymap *keymap, int key);

bool binding_has_key(const struct binding *binding, int key);
struct brief key_in_words(int key);			       /* empty if it has none */
struct brief binding_key_names(const struct binding *binding); /* as in "? h F1" */
