/* A line of input at the foot of the screen, edited as in a shell. */
#pragma once

#include "ui/widgets/draw.h"

#define PROMPT_SIZE 256

struct ui;

/* What a prompt asks for, and who is to get it. */
struct question {
	const char *label; /* always at one address, since that also tells one question's past input
			      from another's */
	/* False leaves the prompt open, with the error beside it. */
	bool (*accept)(void *self, struct ui *ui, const char *text, struct error *error);
	void *self;    /* the asking view's state, or NULL */
	bool eager;    /* accepted at each key, as a filter is */
	bool lists;    /* the view shows choices, and gets the keys that move among them */
	bool repeats;  /* the view gets F3, F7 and F8, which ask it again */
	bool confirms; /* any key closes it; it is then accepted with "y" for that key, and else
			  with "" */
};

/* What was last accepted for one question, for Up to bring back. */
struct past_input {
	const char *label;
	char text[PROMPT_SIZE];
};

struct prompt {
	struct question question; /* with no label while there is none */
	char text[PROMPT_SIZE];
	size_t cursor;
	struct error error;

	/* These outlast a question. */
	struct past_input past[16];
	char killed[PROMPT_SIZE];
};

static inline bool prompt_is_open(const struct prompt *prompt)
{
	return prompt->question.label;
}

void prompt_open(struct prompt *prompt, struct question question, const char *text); /* or NULL */
void prompt_key(struct prompt *prompt, struct ui *ui, int key); /* `ui` is only passed on */
void prompt_draw(const struct prompt *prompt, struct pen pen);
