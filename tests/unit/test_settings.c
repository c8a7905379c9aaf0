/* The table of settings: what it writes as options, JSON and requests is read back the same. */
#include "cli/options.h"
#include "generate.h"
#include "io/json/json.h"
#include "model/names.h"
#include "unit.h"

#include <getopt.h>

static struct settings draw_settings(struct random *random)
{
	static const char *const lists[] = { NULL, "0", "1,3-5" };
	struct settings settings = { .delay = 0.1 + random_below(random, 5000) / 8.0,
				     .budget = random_below(random, 3) / 2.0,
				     .cpus = lists[random_below(random, 3)],
				     .from = lists[random_below(random, 3)],
				     .to = lists[random_below(random, 3)],
				     .reasons = 1 + random_below(random, ALL_REASONS),
				     .kinds = 1 + random_below(random, ALL_KINDS),
				     .stack_kinds =
					     1 + random_below(random, (1 << STACKS_KINDS) - 1),
				     .stacks_of = random_below(random, STACKS_KINDS),
				     .ring_size = UINT64_C(4096) << random_below(random, 10) };

	settings_each(setting)
		if (setting->type == SETTING_SWITCH)
			*setting_switch(&settings, setting->place) = random_below(random, 2);
	settings_mend(&settings);
	settings.waits |= settings.explain || settings.stack_kinds & STACKS_THAT_NEED_WAITS;
	return settings;
}

static char *as_json(const struct settings *settings)
{
	struct message *reply = message_reply(1, NULL, (struct source){ 0 }, settings);
	char *text = json_text(reply, NULL, &(size_t){ 0 });

	message_drop(reply);
	return text;
}

static void assert_same(const struct settings *a, const struct settings *b)
{
	char *first = as_json(a), *second = as_json(b);

	assert_string_equal(first, second);
	free(first);
	free(second);
}

TEST(the_options_for_another_machine_give_it_the_same_settings)
{
	struct random random = random_seeded(41);

	for (int round = 0; round < 200; round++) {
		struct settings settings = draw_settings(&random);
		struct options *options = xcalloc(1, sizeof(*options));
		char *argv[SETTINGS_MAX + 3] = { "sampletop", "--serve" };
		struct arena arena = { 0 };
		struct error error;
		int argc = 2;

		settings_each(setting) {
			const char *option = setting_as_option(setting, &settings, &arena);

			if (option)
				argv[argc++] = arena_printf(&arena, "--%s", option);
		}
		optind = 0;
		assert_true(options_parse(options, argc, argv, &error));
		assert_same(&options->live.settings, &settings);
		arena_free(&options->arena);
		arena_free(&arena);
		free(options);
	}
}

static struct settings after_request(struct settings settings, const char *line)
{
	struct message *message = message_new(MSG_REQUEST);

	assert_true(json_read_request(line, strlen(line), message, &(struct error){ 0 }));
	settings_take(&settings, &message->request);
	message_drop(message);
	return settings;
}

TEST(a_request_for_stacks_keeps_or_changes_their_kinds_and_those_of_waits_need_the_waits)
{
	struct settings settings = { .stack_kinds = 1 << STACKS_OF_IPI,
				     .stacks_of = STACKS_OF_IPI };

	settings =
		after_request(settings, "{\"id\":1,\"op\":\"stacks\",\"args\":{\"stacks\":true}}");
	assert_true(settings_gather_stacks(&settings, STACKS_OF_IPI) && !settings.waits);
	settings = after_request(settings, "{\"id\":1,\"op\":\"stacks\",\"args\":{\"stacks\":true,"
					   "\"stack_kinds\":[\"wait\"]}}");
	assert_true(settings.waits && settings.stacks_of == STACKS_OF_WAIT &&
		    !settings_gather_stacks(&settings, STACKS_OF_IPI));
	settings =
		after_request(settings, "{\"id\":1,\"op\":\"waits\",\"args\":{\"waits\":false}}");
	assert_true(!settings.waits && !settings.stacks && settings.stacks_of == STACKS_OF_CPU);
}
