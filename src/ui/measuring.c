#include "ui/measuring.h"

#include "base/cpuset.h"
#include "base/parse.h"
#include "ui/requests.h"

/* The rates of + and -. They are primes, so that they keep step with no round period. */
static const int ladder[] = { 11, 19, 47, 97, 199, 499, 997, 1999, 4999, 9973, 19997, 49999 };

/* If not, `error` says which key would help. */
static bool has_rate(struct ui *ui, struct error *error)
{
	if (ui->requests.source.name == SOURCE_TICK)
		return fail(error,
			    "The tick's rate is the kernel's own (CONFIG_HZ=%d). Press t for a "
			    "source whose rate you can set",
			    ui->header->header.tick_hz);
	return ui->requests.source.name != SOURCE_NONE ||
	       fail(error, "Nothing is being sampled. Press s for a source");
}

/* To the nearest rung in that direction, also from a rate that was typed. */
static void step_rate(struct ui *ui, int direction)
{
	struct source source = ui->requests.source;
	struct error error;
	int next = NONE;

	if (!has_rate(ui, &error)) {
		ui_note(ui, ROLE_NOTICE, "%s", error.text);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(ladder); i++)
		if (direction > 0 ? next == NONE && ladder[i] > source.hz : ladder[i] < source.hz)
			next = ladder[i];
	if (next == NONE)
		ui_note(ui, ROLE_NOTICE,
			"That is the end of the ladder; F takes any rate from %d Hz", HZ_MIN);
	else
		requests_source(ui, source.name, next, false,
				direction > 0 ? "- goes back" : "+ goes back");
}

static bool accept_rate(void *self, struct ui *ui, const char *text, struct error *error)
{
	int hz;

	if (!parse_rate(text, &hz, error))
		return false;
	requests_source(ui, ui->requests.source.name, hz, false, "F or + and - change it");
	return true;
}

static bool accept_delay(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct request request = { .op = OP_DELAY };

	if (!parse_delay(text, &request.settings.delay, error))
		return false;
	requests_send(ui, request, "d changes it");
	return true;
}

static bool accept_ring_size(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct request request = { .op = OP_RING_SIZE };

	if (!parse_ring_size(text, &request.settings.ring_size, error))
		return false;
	requests_send(ui, request, "b changes it");
	return true;
}

/* Here as well as in the feed, so that the prompt can stay open on a mistake. */
static bool check_cpus(const struct ui *ui, const char *list, struct error *error)
{
	struct cpuset valid = { 0 }, set;

	list_each(cpu, &ui->latest->frame.cpus)
		cpuset_add(&valid, cpu->cpu);
	return cpuset_parse_among(&set, list, &valid, error);
}

static bool accept_cpus(void *self, struct ui *ui, const char *text, struct error *error)
{
	if (!check_cpus(ui, text, error))
		return false;
	requests_send(ui, (struct request){ .op = OP_CPUS, .settings.cpus = text },
		      "C with an empty list goes back to all");
	return true;
}

/* "from 10,11 to 3 reason call": each part is optional, and "--from=" works too. */
static bool accept_filter(void *self, struct ui *ui, const char *text, struct error *error)
{
	static const char *const keywords[] = { "from", "to", "reason", NULL };
	char copy[PROMPT_SIZE], values[3][sizeof(copy)] = { "" }, *rest;
	unsigned reasons = ALL_REASONS;
	int current = NONE;

	text_copy(copy, sizeof(copy), text);
	for (char *word = strtok_r(copy, " =", &rest); word; word = strtok_r(NULL, " =", &rest)) {
		if (parse_choice(word + strspn(word, "-"), keywords, "filter", &current, error))
			continue;
		if (current == NONE)
			return false;
		text_append(values[current], sizeof(values[0]), "%s ", word);
	}
	if (!check_cpus(ui, values[0], error) || !check_cpus(ui, values[1], error) ||
	    (values[2][0] && !ipi_parse_reasons(values[2], &reasons, error)))
		return false;
	requests_ipi_filter(ui, values[0], values[1], reasons);
	return true;
}

static void toggle_command_lines(struct ui *ui)
{
	bool on = !ui->show.listing.command_line;

	ui->requests.settings.cmdlines = ui->show.listing.command_line = on;
	requests_send(ui, (struct request){ .op = OP_CMDLINES, .settings = ui->requests.settings },
		      NULL);
	if (!on)
		ui_note(ui, ROLE_NOTICE, "Names; c goes back");
	else if (ui_is_replay(ui))
		ui_note(ui, ROLE_NOTICE, "Command lines, where they were recorded; c goes back");
	else
		ui_note(ui, ROLE_NOTICE, "Command lines, from the next frame; c goes back");
}

void measuring_forget_offers(struct ui *ui)
{
	ui->requests.costly.hz = 0;
	ui->requests.refused = NONE;
}

bool measuring_act(struct ui *ui, enum action_id action)
{
	struct requests *requests = &ui->requests;
	struct source costly = requests->costly;
	int source = requests->source.name, refused = requests->refused;
	struct error error;

	measuring_forget_offers(ui);
	switch (action) {
	case DO_SOURCE:
		requests_source(ui, ((refused == NONE ? source : refused) + 1) % SOURCE_COUNT, NONE,
				false, "s goes on to the next");
		break;
	case DO_TICK:
		requests_source(ui, source == SOURCE_TICK ? requests->before_tick : SOURCE_TICK,
				NONE, false, "t goes back");
		break;
	case DO_FASTER:
	case DO_SLOWER:
		step_rate(ui, action == DO_FASTER ? 1 : -1);
		break;
	case DO_RATE:
		if (has_rate(ui, &error))
			prompt_open(
				&ui->prompt,
				(struct question){ .label = "Rate in Hz", .accept = accept_rate },
				NULL);
		else
			ui_note(ui, ROLE_NOTICE, "%s", error.text);
		break;
	case DO_ALLOW_RATE:
		if (!costly.hz)
			return false;
		requests_source(ui, costly.name, costly.hz, true, "- goes back");
		break;
	case DO_CPUS:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "CPUs to sample (empty for all)",
					       .accept = accept_cpus },
			    requests->settings.cpus);
		break;
	case DO_STREAM:
		requests->stream_borrowed = false;
		requests_stream(ui, !requests->settings.stream,
				ui->show.kinds		       ? ui->show.kinds
				: ui->show.view == VIEW_EVENTS ? IPI_KINDS
							       : ALL_KINDS,
				"E goes back");
		break;
	case DO_RING_SIZE:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Ring size, from 4k to 1G",
					       .accept = accept_ring_size },
			    NULL);
		break;
	case DO_DELAY:
		prompt_open(
			&ui->prompt,
			(struct question){ .label = "Delay in seconds", .accept = accept_delay },
			NULL);
		break;
	case DO_COMMAND_LINES:
		toggle_command_lines(ui);
		break;
	case DO_IPI_FILTER:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "from LIST to LIST reason LIST",
					       .accept = accept_filter },
			    requests_ipi_filter_in_words(&requests->settings).s);
		break;
	default:
		return false;
	}
	return true;
}
