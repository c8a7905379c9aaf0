/* What all parts of the screen share. What only one view needs is in that view's own file. */
#pragma once

#include "feed/queue.h"
#include "model/groups.h"
#include "report/presentation.h"
#include "stats/history.h"
#include "ui/ui.h"
#include "ui/widgets/mouse.h"
#include "ui/widgets/prompt.h"

/* After the tabs come the views that open on top of one. */
enum { VIEW_DETAILS = VIEW_COUNT, VIEW_COLUMNS, VIEW_HELP, VIEW_MENU, ALL_VIEWS };

/* What was last asked of the feed, or what it last said. */
struct requests {
	struct source source;
	struct settings settings;
	struct message *holder; /* of the strings in `settings` */
	bool settled;		/* a frame of this run has said what is in force */
	struct source actual;	/* by the feed's last word, whatever has been asked since */

	/* The last request that is to be answered. */
	uint64_t sent; /* its id */
	enum op op;
	size_t instrument; /* of OP_GATHER */
	const char *undo;  /* how to take it back */

	int before_tick;	 /* the source that `t` goes back to */
	int refused;		 /* the source that `s` should now skip, or NONE */
	struct source costly;	 /* waiting for the confirming key, if it has a rate */
	struct source suspended; /* to restore after Ctrl-Z, if it has a name */
	uint64_t suspend_by;	 /* if the sampling has not said by then that it stopped */
	unsigned asked_stacks;	 /* the kinds that the run began with; no view takes them back */
	int first_stacks;	 /* the kind that it asked for first, also if it gathers none */
	bool stream_borrowed;	 /* a view turned it on, and will turn it off */

	/* As the feed was last told. */
	struct preference preference;
	struct subject watched;
	bool watching_addresses;
	int sleepers;
};

/* The IPIs of one row of noise, for the IPI view to show their senders. */
struct sought_ipi {
	bool set;
	int to, reason;
	char name[128];
};

/* From a finding to its evidence, from where Esc goes back. */
struct excursion {
	bool set;
	int tab;
	struct subject subject, asked_about; /* there, and in Why */
	uint64_t wait; /* the wait_group_identity() of the row to select, or 0 */
};

#define FIRINGS_KEPT 16

/* The triggers of a run that is being measured. */
struct firings {
	struct message *armed; /* or NULL */
	struct {
		struct message *firing, *frame;
	} kept[FIRINGS_KEPT];	    /* a ring */
	size_t count;		    /* ever */
	size_t visited;		    /* which is on the screen, counted from 1; or 0 */
	char awaiting[PROMPT_SIZE]; /* a condition, until the feed has turned on its instrument...
				     */
	uint64_t awaited;	    /* ...by the request with this id */
};

struct ui {
	struct port *port;
	struct theme theme;
	struct presentation show;
	struct requests requests;
	struct prompt prompt;
	struct sentence note; /* shown until the next key, or until note_ends */
	enum role note_role;
	uint64_t note_ends;
	bool note_is_refusal;
	struct sentence waiting_notice; /* a frame's, which came while a refusal was shown */
	bool quit, paused, totals;
	ui_saver *save;
	void *save_context;
	char theme_name[256]; /* once a key has changed it */

	/* What has come from the feed. `shown` is `latest` unless we are paused. */
	struct message *header, *latest, *shown;
	struct history history;
	struct status status;
	struct traffic skipped; /* since the totals were zeroed */
	struct message *recording, *timeline;
	struct firings firings;
	bool lent;	/* ssh has the terminal */
	bool rewinding; /* a replay has jumped, and has not arrived yet */

	/* What the user has picked, or NO_SUBJECT. Each view speaks of it, as far as it can. */
	struct subject subject;

	/* Where the user is. The tab is show.view, and these three open on top of it. */
	bool details;  /* of the subject */
	bool choosing; /* columns */
	bool help;
	struct sought_ipi sought;
	struct excursion excursion;
	bool leaves; /* the view has taken a key that leads to `next_tab` */
	int next_tab;
	const struct view *const *tabs; /* for the help and the menu, which are in that table */
	void *view_states[ALL_VIEWS];

	/* For one drawing. */
	struct frame frame;	      /* the one shown, or the totals */
	struct line alerts;	      /* of all views, for the first screen */
	const struct view *explained; /* the one beneath the help and the menu */
	struct arena scratch;
	struct buttons buttons;
	struct box timeline_box;
	bool load_left_out; /* of the line of tabs, for lack of room */
	bool view_drawn;    /* so a click may be its own */
};

static inline bool ui_is_replay(const struct ui *ui)
{
	return ui->show.origin == ORIGIN_REPLAY;
}

static inline void ui_go_to_tab(struct ui *ui, int tab)
{
	ui->leaves = true;
	ui->next_tab = tab;
}

static inline void ui_go_to_stacks(struct ui *ui, int of, struct subject subject)
{
	ui->show.stacks_of = of;
	ui->subject = subject;
	ui_go_to_tab(ui, VIEW_STACKS);
}

static inline void ui_open_details(struct ui *ui, struct subject subject)
{
	ui->subject = subject;
	ui->details = !subject_equal(subject, NO_SUBJECT);
}

/* Those of a group, by all the frames since the totals were zeroed. members_free() frees them. */
struct members ui_members(const struct ui *ui, const struct task_group *group);
/* ", without short-lived tasks such as cc1 that run outside it too"; or nothing. */
struct line ui_members_left_out(const struct ui *ui, const struct task_group *group);
/* A sentence at the foot of the screen, for a few seconds. */
void ui_note(struct ui *ui, enum role role, const char *format, ...) PRINTF_LIKE(3);
/* Ends the note if its time is up, and shows a waiting notice if there is room for it. */
void ui_update_note(struct ui *ui);
