/* The parts of instruments' JSON that are needed outside their own files. */
#pragma once

#include <stdio.h>

#include "io/section.h"

void codec_source(struct codec *c, const char *key, struct source *source);
void codec_cpu_ipi(struct codec *c, const char *key, struct cpu_ipi *ipi);
void codec_span(struct codec *c, const char *key, struct span *span);
void codec_call_accounts(struct codec o, struct call_accounts *accounts); /* as fields of `o` */
void codec_wait(struct codec *c, const char *key, struct wait *wait);
void codec_names(struct codec *c, const char *key, name_list *stack);
void codec_full_tables(struct codec o, uint64_t *full); /* as fields of `o` itself */
void codec_hot_functions(struct codec *c, const char *key, hot_list *functions);
/* Returns the object, for more fields. */
struct codec codec_stack_counts(struct codec *c, const char *key, struct stack_counts *counts);
void codec_waits(struct codec o, struct waits *waits);	  /* as fields of `o` itself */
void codec_noise(struct codec o, struct noise *noise);	  /* likewise */
void codec_thread(struct codec o, struct thread *thread); /* likewise */
void codec_detail(struct codec o, struct detail *detail);

/* An event is a line of its own, and so is a gap. */
void events_write(FILE *out, const event_list *events);
void events_read(struct codec o, bool is_gap, struct event *event);
