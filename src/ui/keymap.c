#include "ui/keymap.h"

#include <curses.h>

#include "report/presentation.h"

#define IN(view) (1U << VIEW_##view)
#define MEASURING (1U << ORIGIN_LIVE | 1U << ORIGIN_SSH)
#define REPLAYING (1U << ORIGIN_REPLAY)

const struct binding bindings[] = {
	{ DO_VIEW, { '1', '2', '3', '4', '5', '6', '7', '8', '9' }, "1-9 Tab", "choose a view" },
	{ DO_NEXT_VIEW, { '\t' } },
	{ DO_PREVIOUS_VIEW, { KEY_BTAB } },
	{ DO_ENTER,
	  { '\r', '\n', KEY_ENTER },
	  "Enter Esc",
	  "open, details; and back",
	  ~(IN(STACKS) | IN(WAITS) | IN(NOISE)) },
	{ DO_BACK, { CONTROL('[') } },
	{ DO_HELP, { '?', 'h', KEY_F(1) }, "? h F1", "this help" },
	{ DO_QUIT, { 'q', KEY_F(10) }, "q F10", "quit" },
	{ DO_SOURCE, { 's' }, "s t", "next source; tick and back", 0, MEASURING },
	{ DO_TICK, { 't' } },
	{ DO_FASTER, { '+' }, "+ -", "sample faster, slower", 0, MEASURING },
	{ DO_SLOWER, { '-' } },
	{ DO_RATE, { 'F' }, "F Y", "type a rate; allow it", 0, MEASURING },
	{ DO_CONFIRM, { 'Y' } },
	{ DO_CPUS, { 'C' }, "C d", "CPUs to sample; delay", 0, MEASURING },
	{ DO_DELAY, { 'd' } },
	{ DO_STREAM, { 'E' }, "E b", "stream on, off; ring size", 0, MEASURING },
	{ DO_RING_SIZE, { 'b' } },
	{ DO_RECORD, { 'w' }, "w", "record, and stop", 0, MEASURING },
	{ DO_CONDITION, { '!' }, "! j", "arm a trigger; its firings", 0, MEASURING },
	{ DO_NEXT_MATCH, { 'j' } },
	{ DO_RECONNECT, { 'r' }, "r", "reconnect", 0, 1U << ORIGIN_SSH },
	{ DO_PAUSE, { 'Z' }, "Z", "pause, and go on" },
	{ DO_STEP_BACK, { ',' }, ", .", "a frame back, forward", 0, REPLAYING },
	{ DO_STEP, { '.' } },
	{ DO_PLAY_SLOWER, { '[' }, "[ ]", "play slower, faster", 0, REPLAYING },
	{ DO_PLAY_FASTER, { ']' } },
	{ DO_GO, { 'g' }, "g", "go to a time", 0, REPLAYING },
	{ DO_NEXT, { 'n' }, "n m", "next switch; next drop", 0, REPLAYING },
	{ DO_NEXT_DROP, { 'm' } },
	{ DO_LEAP_BACK, { '{' }, "{ } p", "leap back, on; next peak", 0, REPLAYING },
	{ DO_LEAP, { '}' } },
	{ DO_NEXT_PEAK, { 'p' } },
	{ DO_CONDITION, { '!' }, "! L", "find a condition; a task", 0, REPLAYING },
	{ DO_FIND_TASK, { 'L' } },
	{ DO_NEXT_MATCH, { 'j' }, "j", "next firing, or next match", 0, REPLAYING },
	{ DO_MARK, { 'B' }, "B", "mark twice: sum between", 0, REPLAYING },
	{ DO_TOTALS, { 'a' }, "a z", "show totals; zero them" },
	{ DO_ZERO, { 'z' } },
	{ DO_THEME, { 'y' }, "y W", "next theme; save settings" },
	{ DO_SAVE, { 'W' } },
	{ DO_REDRAW, { ' ', CONTROL('L') }, "Space", "redraw" },
	{ DO_FILTER, { '/', KEY_F(4) }, "/ F4 u", "filter by name; by user", IN(TASKS) },
	{ DO_USER, { 'u' } },
	{ DO_SEARCH, { KEY_F(3) }, "F3", "search; next match", IN(TASKS) },
	{ DO_FILTER, { '/' }, "/ n", "search back; again", IN(EVENTS) },
	{ DO_CLEAR, { '=' }, "=", "clear the filters", IN(TASKS) | IN(IPI) | IN(EVENTS) },
	{ DO_GROUP, { 'G' }, "G F5", "next grouping; tree", IN(TASKS) },
	{ DO_TREE, { KEY_F(5) } },
	{ DO_LEFT, { KEY_LEFT }, "Left Right", "close, open a branch", IN(TASKS) },
	{ DO_ZOOM_IN, { 'i' }, "i", "sleeping tasks too", IN(TASKS) },
	{ DO_SIGNAL, { 'k', KEY_F(9) }, "k F9", "send a signal", IN(TASKS), 1U << ORIGIN_LIVE },
	{ DO_NICE_LESS, { KEY_F(7) }, "F7 F8", "nice lower, higher", IN(TASKS), 1U << ORIGIN_LIVE },
	{ DO_NICE_MORE, { KEY_F(8) } },
	{ DO_THREADS, { 'H' }, "H K", "threads; kernel threads", IN(TASKS) },
	{ DO_KTHREADS, { 'K' } },
	{ DO_COMMAND_LINE, { 'c' }, "c f F2", "command lines; columns", IN(TASKS) },
	{ DO_COLUMNS, { 'f', KEY_F(2) } },
	{ DO_SORT_CPU, { 'P' }, "P M N T", "by CPU, memory, pid, time", IN(TASKS) },
	{ DO_SORT_MEMORY, { 'M' } },
	{ DO_SORT_PID, { 'N' } },
	{ DO_SORT_TIME, { 'T' } },
	{ DO_SORT_LEFT, { '<' }, "< > F6 R", "other column; reverse", IN(TASKS) },
	{ DO_SORT_RIGHT, { '>' } },
	{ DO_SORT_NAME, { KEY_F(6) } },
	{ DO_REVERSE, { 'R' } },
	{ DO_IPI_FILTER, { 'I' }, "I", "IPI filter", IN(IPI) | IN(EVENTS) },
	{ DO_ZOOM_IN, { 'i' }, "i o", "zoom in, out", IN(IPI) },
	{ DO_ZOOM_OUT, { 'o' } },
	{ DO_CLEAR_HITS, { 'x' }, "x", "clear isolated hits", IN(IPI) },
	{ DO_PANE,
	  { 'v' },
	  "v",
	  "next table or histogram",
	  IN(IPI) | IN(SPANS) | IN(WAITS) | IN(NOISE) },
	{ DO_ADD_SPAN, { 'A' }, "A D", "add, delete a span", IN(SPANS), MEASURING },
	{ DO_DELETE_SPAN, { 'D' } },
	{ DO_STACKS, { 'S' }, "S", "stacks of the selection", IN(TASKS) | IN(COMPARE) },
	{ DO_ENTER, { '\r' }, "Enter Esc", "zoom in, and back", IN(STACKS) },
	{ DO_FILTER, { '/' }, "/ n", "search; next match", IN(STACKS) },
	{ DO_REVERSE, { 'R' }, "R =", "reverse; show all again", IN(STACKS) },
	{ DO_COLUMNS, { 'f' }, "f < >", "functions; their order", IN(STACKS) },
	{ DO_COMMAND_LINE, { 'c' }, "c", "callers and callees", IN(STACKS) },
	{ DO_ENTER, { '\r' }, "Enter Esc", "the culprit's waits; back", IN(WAITS) },
	{ DO_ZOOM_IN, { 'i' }, "i", "this task's own waits", IN(WAITS) },
	{ DO_FILTER, { '/' }, "/ =", "filter by name; show all", IN(WAITS) },
	{ DO_ENTER, { '\r' }, "Enter Esc", "sender, CPU, victim; back", IN(NOISE) },
	{ DO_LEFT, { KEY_LEFT }, "Left Right", "another CPU", IN(NOISE) },
	{ DO_FILTER, { '/' }, "/ =", "type a CPU; show all", IN(NOISE) },
	{ DO_GATHER,
	  { 'X' },
	  "X",
	  "stop gathering; go on",
	  IN(STACKS) | IN(WAITS) | IN(NOISE),
	  MEASURING },
	{ DO_UP, { KEY_UP }, "Arrows", "also PgUp PgDn Home End" },
	{ DO_DOWN, { KEY_DOWN } },
	{ DO_LEFT, { KEY_LEFT } },
	{ DO_RIGHT, { KEY_RIGHT } },
	{ DO_PAGE_UP, { KEY_PPAGE } },
	{ DO_PAGE_DOWN, { KEY_NPAGE } },
	{ DO_HOME, { KEY_HOME } },
	{ DO_END, { KEY_END } },
};

const size_t binding_count = COUNT_OF(bindings);

enum action_id keymap_find(int key)
{
	for (size_t i = 0; key && i < binding_count; i++)
		for (size_t k = 0; k < COUNT_OF(bindings[i].keys); k++)
			if (bindings[i].keys[k] == key)
				return bindings[i].action;
	return DO_NOTHING;
}

bool keymap_measures(enum action_id action)
{
	unsigned listed = 0, origins = 0;

	for (size_t i = 0; i < binding_count; i++) {
		if (bindings[i].label)
			listed = bindings[i].origins ? bindings[i].origins : ~0U;
		if (bindings[i].action == action)
			origins |= listed;
	}
	return origins == MEASURING;
}

int keymap_only_view(enum action_id action)
{
	unsigned listed = 0, views = 0;

	for (size_t i = 0; i < binding_count; i++) {
		if (bindings[i].label)
			listed = bindings[i].views ? bindings[i].views : ~0U;
		if (bindings[i].action == action)
			views |= listed;
	}
	return __builtin_popcount(views) == 1 ? __builtin_ctz(views) : NONE;
}
