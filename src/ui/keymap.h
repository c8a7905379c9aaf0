/* One table of keys drives both the dispatch and the help screen. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CONTROL(letter) ((letter)&0x1f)

enum action_id {
	DO_NOTHING,
	DO_VIEW,
	DO_NEXT_VIEW,
	DO_PREVIOUS_VIEW,
	DO_ENTER,
	DO_BACK,
	DO_HELP,
	DO_QUIT,
	DO_SOURCE,
	DO_TICK,
	DO_FASTER,
	DO_SLOWER,
	DO_RATE,
	DO_CONFIRM,
	DO_CPUS,
	DO_STREAM,
	DO_RING_SIZE,
	DO_DELAY,
	DO_PAUSE,
	DO_TOTALS,
	DO_ZERO,
	DO_REDRAW,
	DO_FILTER,
	DO_USER,
	DO_CLEAR,
	DO_THREADS,
	DO_KTHREADS,
	DO_GROUP,
	DO_TREE,
	DO_SEARCH,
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
	DO_REVERSE,
	DO_IPI_FILTER,
	DO_ZOOM_IN,
	DO_ZOOM_OUT,
	DO_CLEAR_HITS,
	DO_PANE,
	DO_ADD_SPAN,
	DO_DELETE_SPAN,
	DO_STACKS,
	DO_GATHER,
	DO_NEXT,
	DO_COMMAND_LINE,
	DO_COLUMNS,
	DO_RECORD,
	DO_SAVE,
	DO_THEME,
	DO_RECONNECT,
	DO_STEP_BACK,
	DO_STEP,
	DO_PLAY_SLOWER,
	DO_PLAY_FASTER,
	DO_GO,
	DO_NEXT_DROP,
	DO_NEXT_PEAK,
	DO_LEAP_BACK,
	DO_LEAP,
	DO_CONDITION,
	DO_NEXT_MATCH,
	DO_FIND_TASK,
	DO_MARK,
	DO_WHEEL_UP,
	DO_WHEEL_DOWN,
	DO_POINT, /* at a row, with the mouse */
	DO_UP,
	DO_DOWN,
	DO_LEFT,
	DO_RIGHT,
	DO_PAGE_UP,
	DO_PAGE_DOWN,
	DO_HOME,
	DO_END,
};

struct binding {
	enum action_id action;
	int keys[9];		  /* as many as there are digits for views */
	const char *label, *help; /* NULL where the entry before speaks for this one too */
	unsigned views, origins;  /* where help lists it, as bit masks; 0 for all */
};

extern const struct binding bindings[];
extern const size_t binding_count;

enum action_id keymap_find(int key);
bool keymap_measures(enum action_id action); /* so it is nothing for a replay */
int keymap_only_view(enum action_id action); /* the one tab that lists it, or NONE */
