#include "ui/keymap.h"

#include <assert.h>

#include "base/text.h"

const struct binding basic_keys[] = {
	{ DO_ENTER, { ENTER_KEYS } },
	{ DO_BACK, { ESC_KEY }, .label = "Back" },
	{ DO_UP, { KEY_UP } },
	{ DO_DOWN, { KEY_DOWN } },
	{ DO_LEFT, { KEY_LEFT } },
	{ DO_RIGHT, { KEY_RIGHT } },
	{ DO_PAGE_UP, { KEY_PPAGE }, .label = "Less" },
	{ DO_PAGE_DOWN, { KEY_NPAGE }, .label = "More" },
	{ DO_HOME, { KEY_HOME } },
	{ DO_END, { KEY_END } },
	{ 0 },
};

const struct binding common_keys[] = {
	{ DO_MENU, { ':' }, "menu of all views and actions", "Menu" },
	{ DO_HELP, { KEY_F(1), '?', 'h' }, "help on keys and columns", "Help" },
	{ DO_NEXT_VIEW, { '\t' }, "next view" },
	{ DO_PREVIOUS_VIEW, { KEY_BTAB }, "previous view" },
	{ DO_QUIT, { 'q', KEY_F(10) }, "quit", "Quit" },
	{ DO_STACKS, { 'S' }, "stacks of the selection", "Stacks" },
	{ DO_TOTALS, { 'a' }, "totals, or the last frame", "Totals" },
	{ DO_ZERO, { 'z' }, "zero the totals", "Zero" },
	{ DO_COMMAND_LINES, { 'c' }, "command lines, or names" },

	{ DO_PAUSE, { 'Z' }, "pause the screen, or go on", "Pause", IF_MEASURING },
	{ DO_SOURCE, { 's' }, "next source of samples", "Source", IF_MEASURING },
	{ DO_TICK, { 't' }, "sample on the tick, and back", "Tick", IF_MEASURING },
	{ DO_FASTER, { '+' }, "sample faster", "Hz", IF_MEASURING },
	{ DO_SLOWER, { '-' }, "sample slower", "Hz", IF_MEASURING },
	{ DO_RATE, { 'F' }, "type a sampling rate", NULL, IF_MEASURING },
	{ DO_ALLOW_RATE, { 'Y' }, "allow a costly rate", NULL, IF_MEASURING },
	{ DO_CPUS, { 'C' }, "choose the CPUs to sample", "CPUs", IF_MEASURING },
	{ DO_DELAY, { 'd' }, "set the delay between frames", "Delay", IF_MEASURING },
	{ DO_STREAM, { 'E' }, "stream of events on or off", "Stream", IF_MEASURING },
	{ DO_RING_SIZE, { 'b' }, "set the stream's ring size", "Ring size", IF_MEASURING },
	{ DO_IPI_FILTER, { 'I' }, "filter IPIs by CPU and reason", "Filter" },
	{ DO_RECORD, { 'w' }, "record to a file, or stop", "Record", IF_MEASURING },
	{ DO_ARM, { '!' }, "arm a trigger", "Trigger", IF_MEASURING },
	{ DO_NEXT_FIRING, { 'j' }, "go to a trigger's firings", NULL, IF_MEASURING },
	{ DO_RECONNECT, { 'r' }, "reconnect", NULL, 1U << ORIGIN_SSH },

	{ DO_PLAY, { 'Z' }, "play, or pause", "Play", IF_REPLAYING },
	{ DO_STEP_BACK, { ',' }, "one frame back", "Step", IF_REPLAYING },
	{ DO_STEP, { '.' }, "one frame forward", "Step", IF_REPLAYING },
	{ DO_PLAY_SLOWER, { '[' }, "play slower", "Speed", IF_REPLAYING },
	{ DO_PLAY_FASTER, { ']' }, "play faster", "Speed", IF_REPLAYING },
	{ DO_LEAP_BACK, { '{' }, "leap back", "Leap", IF_REPLAYING },
	{ DO_LEAP, { '}' }, "leap forward", "Leap", IF_REPLAYING },
	{ DO_GO, { 'g' }, "go to a time", "Go to", IF_REPLAYING },
	{ DO_NEXT_SWITCH, { 'n' }, "next switch of source or rate", NULL, IF_REPLAYING },
	{ DO_NEXT_DROP, { 'm' }, "next drop of events", NULL, IF_REPLAYING },
	{ DO_NEXT_PEAK, { 'p' }, "next peak of load", "Peak", IF_REPLAYING },
	{ DO_FIND_CONDITION, { '!' }, "find where a condition holds", "Find", IF_REPLAYING },
	{ DO_FIND_TASK, { 'L' }, "find when a task ran", NULL, IF_REPLAYING },
	{ DO_FIND_AGAIN, { 'j' }, "next find, or next firing", "Next", IF_REPLAYING },
	{ DO_MARK, { 'B' }, "mark two frames, and sum them", "Sum", IF_REPLAYING },

	{ DO_REPORT, { 'e' }, "write the run as an HTML page", "Report" },
	{ DO_THEME, { 'y' }, "next theme", "Theme" },
	{ DO_SAVE, { 'W' }, "save the settings", "Save" },
	{ DO_REDRAW, { ' ', CONTROL('L') }, "redraw the screen" },
	{ 0 },
};

void keymap_add(struct keymap *keymap, const struct binding *table, int origin)
{
	for (; table->action; table++) {
		assert(keymap->n < COUNT_OF(keymap->v));
		if (origin == NONE || !table->origins || table->origins & 1U << origin)
			keymap->v[keymap->n++] = table;
	}
}

struct keymap keymap_of_view(const struct binding *own, int origin)
{
	struct keymap keymap = { 0 };

	keymap_add(&keymap, own, origin);
	keymap_add(&keymap, common_keys, origin);
	keymap_add(&keymap, basic_keys, origin);
	return keymap;
}

bool binding_has_key(const struct binding *binding, int key)
{
	for (size_t i = 0; key && i < COUNT_OF(binding->keys); i++)
		if (binding->keys[i] == key)
			return true;
	return key == ACTION_KEY(binding->action);
}

const struct binding *keymap_find(const struct keymap *keymap, int key)
{
	for (size_t i = 0; i < keymap->n; i++)
		if (binding_has_key(keymap->v[i], key))
			return keymap->v[i];
	return NULL;
}

enum action_id keymap_action(const struct keymap *keymap, int key)
{
	const struct binding *binding = keymap_find(keymap, key);

	return binding ? binding->action : DO_NOTHING;
}

struct brief key_in_words(int key)
{
	static const struct {
		int key;
		struct brief name;
	} names[] = { { '\r', { "Enter" } },	  { ESC_KEY, { "Esc" } },
		      { '\t', { "Tab" } },	  { KEY_BTAB, { "Shift-Tab" } },
		      { ' ', { "Space" } },	  { KEY_LEFT, { "Left" } },
		      { KEY_RIGHT, { "Right" } }, { KEY_PPAGE, { "PgUp" } },
		      { KEY_NPAGE, { "PgDn" } },  { KEY_END, { "End" } } };
	struct brief name = { "" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i].key == key)
			return names[i].name;
	if (key > KEY_F0 && key <= KEY_F(12))
		snprintf(name.s, sizeof(name.s), "F%d", key - KEY_F0);
	else if (key > ' ' && key < 0x7f)
		name.s[0] = (char)key;
	return name;
}

struct brief binding_key_names(const struct binding *binding)
{
	struct brief names = { "" };

	for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
		if (key_in_words(binding->keys[i]).s[0])
			text_append(names.s, sizeof(names.s), "%s%s", i ? " " : "",
				    key_in_words(binding->keys[i]).s);
	return names;
}
