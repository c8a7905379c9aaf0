/* The views' keymaps, and the line of tabs. */
#include "unit.h"

#include "ui/views.h"
#include "ui/widgets/tab_bar.h"

TEST(the_released_digits_open_their_views)
{
	const char *const titles[] = { "Tasks", "Compare", "IPI",   "Events", "Drops",
				       "Spans", "Stacks",  "Waits", "Noise" };

	for (int i = 0; i < (int)COUNT_OF(titles); i++)
		assert_string_equal(views[views_tab_of_key('1' + i)]->title, titles[i]);
}

static void check_table(const struct binding *table, bool is_listed)
{
	for (int origin = ORIGIN_LIVE; origin <= ORIGIN_REPLAY; origin++) {
		struct keymap keymap = { 0 };

		keymap_add(&keymap, table, origin);
		for (size_t i = 0; i < keymap.n; i++) {
			const struct binding *binding = keymap.v[i];

			assert_ptr_equal(keymap_find(&keymap, ACTION_KEY(binding->action)),
					 binding);
			for (size_t k = 0; k < COUNT_OF(binding->keys) && binding->keys[k]; k++) {
				assert_ptr_equal(keymap_find(&keymap, binding->keys[k]), binding);
				assert_int_equal(views_tab_of_key(binding->keys[k]), NONE);
			}
			if (!is_listed)
				continue;
			assert_true(key_in_words(binding->keys[0]).s[0]);
			assert_in_range(strlen(binding->help), 1, BINDING_HELP_MAX);
		}
	}
}

TEST(no_key_or_action_is_in_a_table_twice_and_each_has_its_words)
{
	check_table(common_keys, true);
	for (int view = 0; view < ALL_VIEWS; view++)
		check_table(views[view]->keys, !views[view]->modal);
}

TEST(each_action_of_a_function_bar_has_a_key_and_a_label)
{
	for (int view = 0; view < ALL_VIEWS; view++) {
		struct keymap keymap = keymap_of_view(views[view]->keys, NONE);

		for (const enum action_id *action = views[view]->bar; *action; action++)
			assert_non_null(keymap_find(&keymap, ACTION_KEY(*action))->label);
	}
}

TEST(twelve_tabs_fit_in_80_columns_with_the_titles_of_their_neighbours)
{
	struct tab tabs[12] = { [9] = { '0', "Why" }, { 0, "I/O" }, { 0, "Memory" } };
	int room = 80 - (int)strlen("  stacks on  waits on  noise on") - 1;

	for (int i = 0; i < 9; i++)
		tabs[i] = (struct tab){ views[i]->key, views[i]->title };
	for (int current = 0; current < 12; current++) {
		struct tab_layout layout = tab_bar_layout(tabs, 12, current, room);

		assert_in_range(layout.width, 1, room);
		assert_true(layout.first <= MAX(0, current - 1));
		assert_true(layout.last >= MIN(11, current + 1));
		layout = tab_bar_layout(tabs, 12, current, 79);
		assert_in_range(layout.last - layout.first + 1, 8, 12);
	}
}
