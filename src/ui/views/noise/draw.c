#include "ui/views/noise/draw.h"

#include "base/cpuset.h"

const struct noise_picture *noise_view_picture(const struct noise_state *state, struct ui *ui)
{
	struct frame *frame = arena_copy(&ui->scratch, &ui->shown->frame, sizeof(*frame));
	const struct frame *totals = &state->totals.frame;

	if (ui->totals && state->totals.has_parts) {
		frame->noise = totals->noise;
		frame->seconds = totals->seconds;
		frame->loss = totals->loss;
		frame->system = totals->system;
		frame->ipi.senders = totals->ipi.senders;
	} else if (frame->noise.known) {
		frame->noise.worst = totals->noise.worst;
	}
	return noise_picture_of(frame, state->subject, &ui->show.listing.filter, &ui->scratch);
}

/* The sentence is of the chosen CPU, or else of the isolated one that has lost the most. */
static const char *advice_of(struct ui *ui, const struct noise_picture *picture)
{
	const struct header *header = &ui->header->header;
	struct cpuset isolated = { 0 };
	const struct cpu_noise *worst = NULL;

	list_each(info, &header->cpus)
		if (info->isolated || info->nohz_full)
			cpuset_add(&isolated, info->cpu);
	list_each(cpu, &picture->cpus)
		if (cpuset_has(&isolated, cpu->cpu) && (!worst || cpu->ns > worst->ns))
			worst = cpu;
	if (picture->subject.cpu != NONE)
		worst = picture->worst_cpu;
	return worst && !picture->of_tasks ? noise_advice(picture, header, worst->cpu, &ui->scratch)
					   : NULL;
}

static void draw_head(const struct noise_state *state, struct ui *ui, struct box *box,
		      const struct noise_picture *picture)
{
	struct thread task = { .tid = state->subject.tid == NONE ? state->subject.pid
								 : state->subject.tid };
	const char *advice = advice_of(ui, picture);

	text_copy(task.comm, sizeof(task.comm), state->comm);
	box_paragraph(box, ROLE_TITLE, 1, " ",
		      noise_headline(picture, task.tid == NONE ? "The listed tasks"
							       : noise_thread_in_words(&task).s)
			      .s);
	if (advice && box->height > 8)
		box_paragraph(box, ROLE_NOTICE, box->height > 14 ? 4 : 2, " ", advice);
}

/* A row for each CPU while they fit in a third of the room, and else the map. */
static void draw_cpus(struct noise_state *state, struct ui *ui, struct box *box,
		      const struct noise_picture *picture)
{
	struct table table = noise_report_cpus(picture, &ui->header->header, &ui->scratch);
	int room = box->height / 3;

	state->map = (struct noise_map){ .span = 1 };
	state->cpus = (struct scroll){ .selected = NONE };
	if (picture->subject.pid != NONE || room < 3)
		return;
	if ((int)table.rows >= room) {
		noise_map_draw(&state->map, picture, box_take(box, MIN(room + 1, 14)),
			       &ui->scratch);
		return;
	}

	struct box part = box_take(box, (int)table.rows + 1);

	state->cpus.selected = noise_map_cell(&state->map, picture, picture->subject.cpu);
	draw_table(&part, &table, &state->cpus);
}

const struct noise_row *noise_view_selected_row(struct noise_state *state,
						const struct noise_picture *picture)
{
	struct scroll *scroll = &state->scrolls[PANE_CAUSES];
	struct table causes = noise_report_causes(picture);

	scroll->keeps_first = state->pane == PANE_HISTOGRAM;
	scroll_follow(scroll, &causes);
	return causes.rows ? &picture->rows.v[scroll->selected] : NULL;
}

static void draw_histogram(struct noise_state *state, struct ui *ui, struct box box,
			   const struct noise_row *row)
{
	struct table table = noise_report_histogram(row, &ui->scratch);

	if (row)
		box_paragraph(&box, ROLE_TITLE, 1,
			      " Lengths: ", noise_cause_in_words(&row->cause).s);
	draw_table(&box, &table, &state->scrolls[PANE_HISTOGRAM]);
}

static void draw_worst_title(const struct noise_state *state, struct box *box, const char *hint)
{
	struct pen pen = box_line(box);

	pen_printf(&pen, ROLE_TITLE, " Worst disturbances of %.0f s", state->totals.frame.seconds);
	pen_text(&pen, ROLE_FAINT, hint);
}

static void draw_causes(struct noise_state *state, struct ui *ui, struct box box,
			const struct noise_picture *picture)
{
	const struct noise_row *row = noise_view_selected_row(state, picture);
	struct table causes = noise_report_causes(picture);
	struct table worst = noise_report_worst(picture, box.width, &ui->scratch);
	struct box top =
		box_take(&box, box.height < 10 ? box.height : box.height - 2 - box.height / 5);

	draw_histogram(state, ui, ranked_take_side(&top), row);
	draw_table_in_full(top, &causes, &state->scrolls[PANE_CAUSES]);
	draw_worst_title(state, &box, "  (press v twice for all of them)");
	draw_table(&box, &worst, NULL);
}

/* The selected disturbance is told in full below the table. */
static void draw_worst(struct noise_state *state, struct ui *ui, struct box box,
		       const struct noise_picture *picture)
{
	struct table table = noise_report_worst(picture, box.width, &ui->scratch);
	struct scroll *scroll = &state->scrolls[PANE_WORST];
	struct box top = box_take(&box, box.height < 9 ? box.height : box.height - 4);

	draw_worst_title(state, &top, "");
	draw_table(&top, &table, scroll);
	if (!picture->worst.n) {
		box_paragraph(&top, ROLE_PLAIN, 1, " ", "None has been kept");
		return;
	}

	const struct disturbance *selected =
		&picture->worst.v[CLAMP(scroll->selected, 0, (int)picture->worst.n - 1)];

	state->victim = selected->victim;
	box_paragraph(&box, ROLE_NOTICE, 4, " ",
		      arena_printf(&ui->scratch, "At %s, from %s: %s",
				   noise_time_of(selected, picture->frame, true).s,
				   noise_thread_in_words(&selected->victim).s,
				   noise_chain(selected, CELL_SIZE - 1).s));
}

static void draw_victims(struct noise_state *state, struct box box,
			 const struct noise_picture *picture)
{
	struct table table = noise_report_victims(picture);
	struct scroll *scroll = &state->scrolls[PANE_VICTIMS];

	box_paragraph(&box, ROLE_TITLE, 1, " ", table.title);
	draw_table_in_full(box, &table, scroll);
	if (picture->victims.n)
		state->victim = picture->victims.v[scroll->selected].victim;
}

void noise_view_draw(void *self, struct ui *ui, struct box box)
{
	struct noise_state *state = self;
	const struct noise_picture *picture = noise_view_picture(state, ui);

	state->victim = (struct thread){ NONE, NONE };
	if (!picture->frame->noise.known) {
		ranked_draw_absence(ui, box, FEATURE_NOISE);
		return;
	}
	draw_head(state, ui, &box, picture);

	struct box foot = ranked_take_foot(&box, 8, noise_losses(picture).s, 1);

	box_paragraph(&foot, ROLE_FAINT, 1, " ", NOISE_BLIND_SPOTS);
	draw_cpus(state, ui, &box, picture);
	if (state->pane == PANE_CAUSES)
		draw_causes(state, ui, box, picture);
	else if (state->pane == PANE_HISTOGRAM)
		draw_histogram(state, ui, box, noise_view_selected_row(state, picture));
	else if (state->pane == PANE_WORST)
		draw_worst(state, ui, box, picture);
	else
		draw_victims(state, box, picture);
}
