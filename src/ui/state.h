/* The state of the screen, and what its parts offer each other. */
#pragma once

#include "feed/queue.h"
#include "model/span_totals.h"
#include "report/ipis.h"
#include "report/presentation.h"
#include "report/rings.h"
#include "stats/event_log.h"
#include "ui/glossary.h"
#include "ui/keymap.h"
#include "ui/ui.h"
#include "ui/widgets/draw.h"

struct ui;

/* False leaves the prompt open, with the error beside it. */
typedef bool prompt_handler(struct ui *ui, const char *text, struct error *error);

struct prompt {
	const char *label; /* NULL while there is none */
	prompt_handler *accept;
	bool eager; /* accepted at each key, as a filter is */
	bool lists; /* the view shows choices, and gets the keys that move among them */
	char text[256];
	size_t cursor;
	struct error error;
};

/* What was last accepted at a prompt, for Up to bring back. */
struct past_input {
	const char *label;
	char text[256];
};

struct button {
	struct box box;
	int key;
};

/* What was last asked of the feed, or what it last said. */
struct requests {
	struct source source;
	struct settings settings;
	struct message *holder; /* of the strings in `settings` */
	bool settled;		/* a frame of this run has said what is in force */
	struct source actual;
	uint64_t sent; /* id of the last request */
	enum op op;
	int before_tick;	      /* the source that `t` goes back to */
	int refused;		      /* the source that `s` should now skip, or NONE */
	struct source costly;	      /* waiting for the confirming key, if it has a rate */
	struct source suspended;      /* to restore after Ctrl-Z, if it has a name */
	uint64_t suspend_by;	      /* if the sampling has not said by then that it stopped */
	const char *undo;	      /* how to take back the last request */
	struct preference preference; /* as the feed was last told */
	bool stream_for_view;	      /* leaving Events ends the stream */
};

struct ipi_state {
	struct area zoom[8];
	int depth, row, column, pane;
	struct area cursor; /* the CPUs of the cell under it */
	struct box map;	    /* where its cells were drawn */
	int cell_width;
	struct sender hits[HITS_MAX]; /* the oldest first */
	struct arena strings;	      /* of the hits */
	size_t hits_kept;
	uint64_t hit_count;
};

struct drops_state {
	struct strips strips;
	struct scroll scroll;
	char id[288]; /* of the selected ring */
	bool open;
};

struct spans_state {
	struct span_totals totals;
	struct scroll scroll, picker;
	struct message *catalog;
	size_t histogram; /* 0 for time, then each counter */
};

struct ui {
	struct port *port;
	struct theme theme;
	struct presentation show;
	struct requests requests;
	struct prompt prompt;
	struct error note; /* shown until the next key, or until note_ends */
	enum role note_role;
	uint64_t note_ends;
	bool quit, paused, totals, help;
	bool choosing;	/* columns */
	bool lent;	/* ssh has the terminal */
	bool rewinding; /* a replay has jumped, and has not arrived yet */
	struct status status;
	struct traffic skipped; /* since the totals were zeroed */
	struct message *recording;
	ui_saver *save;
	void *save_context;
	char theme_name[256]; /* once a key has changed it */
	struct past_input answers[16];
	char killed[256]; /* text cut from a prompt */

	struct message *header, *latest, *shown, *detail;
	int detail_age; /* in frames */
	struct history history;
	struct event_log log;

	struct subject selected, watched, opened; /* `opened` has its details on screen */
	bool watching_addresses;
	bool follow; /* the selection stays with its task */
	struct scroll tasks, cpus, lower, events, columns, help_scroll;
	struct map order; /* of the task rows, last time */
	struct ipi_state ipi;
	struct drops_state drops;
	struct spans_state spans;
	char search[64];

	/* For one drawing. */
	struct frame frame;
	struct arena scratch;
	struct button buttons[32];
	size_t button_count;
};

struct view {
	const char *title;
	const char *keys; /* for the function bar: "key label" pairs, each ended by two spaces */
	const struct term *terms;
	void (*draw)(struct ui *ui, struct box box);
	bool (*act)(struct ui *ui, enum action_id action); /* false if it is not this view's */
};

extern const struct view tasks_view, compare_view, ipi_view, events_view, drops_view, spans_view,
	detail_view, columns_view, help_view;

/* ui.c: all of ui_open() and ui_run() that needs no terminal of the user's, for the fuzzer too. */
struct ui *ui_new(const struct presentation *presentation, struct error *error);
void ui_take_key(struct ui *ui, int key);

/* screen.c */
const struct view *screen_view(const struct ui *ui, bool under_help);
void screen_draw(struct ui *ui);
void screen_note(struct ui *ui, enum role role, const char *format, ...) PRINTF_LIKE(3);
/* The rows that a movement key asks for; 0 for any other action. */
int screen_movement(enum action_id action, const struct scroll *scroll);

/* cpu_panel.c: at most `lines`, with the titles. */
void cpu_panel_draw(struct ui *ui, struct box *box, int lines);

/* prompt.c */
void prompt_open(struct ui *ui, const char *label, const char *text, prompt_handler *accept);
void prompt_key(struct ui *ui, int key);
void prompt_draw(struct ui *ui, struct pen pen);

/* control.c: the keys that change what is measured. */
/* `undo` is NULL for a request that is nothing to tell about. */
void requests_send(struct ui *ui, struct request request, const char *undo);
bool measuring_act(struct ui *ui, enum action_id action);
void measuring_take_frame(struct ui *ui, struct message *frame);
void measuring_take_reply(struct ui *ui, struct message *reply);
void measuring_filter(struct ui *ui, const char *from, const char *to, unsigned reasons);
void measuring_span(struct ui *ui, enum op op, const char *span);
void measuring_clear_filter(struct ui *ui);
void measuring_set_view(struct ui *ui, int view);
void measuring_watch(struct ui *ui);
void measuring_prefer(struct ui *ui);
void measuring_suspend(struct ui *ui);
void measuring_stop_process(struct ui *ui);

/* intake.c: returns by when the screen should be drawn again. */
uint64_t intake_message(struct ui *ui, struct message *message);
void intake_forget(struct ui *ui); /* all that the frames so far have added up to */

/* transport.c */
bool transport_act(struct ui *ui, enum action_id action);
void transport_take_reconnect(struct ui *ui, const struct reply *reply);
void transport_draw(const struct ui *ui, struct box *box);

/* mouse.c */
void mouse_forget(struct ui *ui);
/* From `start` to where the pen stands, a click is that key. */
void mouse_button(struct ui *ui, const struct pen *pen, int start, int key);
int mouse_take(struct ui *ui); /* returns a key to act on, or ERR */

/* view_tasks.c: by the column that is sorted already, in reverse. */
void tasks_sort_by(struct ui *ui, int column);

/* view_ipi.c */
void ipi_take_hits(struct ipi_state *state, const struct frame *frame);
void ipi_clear_hits(struct ipi_state *state);
