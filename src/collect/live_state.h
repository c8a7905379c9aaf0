/* The state of the live feed, and what its parts offer each other. */
#pragma once

#include "collect/details.h"
#include "collect/ipis/audit.h"
#include "collect/live.h"
#include "collect/plan.h"
#include "collect/rings/others.h"
#include "collect/rings/own.h"
#include "collect/samples/cost.h"
#include "collect/samples/cpus.h"
#include "collect/spans/spans.h"
#include "collect/tasks/tasks.h"
#include "stats/verdict.h"

struct live {
	struct feed feed;
	struct sink *sink;
	struct setup config;
	struct kernel kernel;
	struct plan plan;
	struct sampler *sampler;
	struct stream *stream;
	struct rings *rings;
	struct audit *audit; /* NULL unless settings.audit */
	struct cpu_marks marks;
	struct tasks tasks;
	struct spans spans;
	struct details *details;
	struct judge *judge;
	struct error notice;

	/* The guard on costly rates. */
	double sample_ns; /* what one costs; NaN until it has been measured */
	int agreed_hz;	  /* the rate last started, which may start again unasked */
	bool forced;	  /* that rate is to stay, whatever it costs */
	uint64_t next_cost_check;

	uint64_t origin, frame_start, frame_end, next_drain;
	uint64_t seq, full_frames;
	uint64_t cpu_time, recursion; /* at the start of the frame */
};

static inline uint64_t live_delay_ns(const struct live *live)
{
	return (uint64_t)(live->plan.settings.delay * 1e9);
}

/* live_frames.c */
uint64_t live_step(struct feed *feed);
void live_finish(struct feed *feed);
/* Ends the frame early. The next one measures by `plan`, with `sampler`. */
void live_cut_frame(struct live *live, const struct plan *plan, struct sampler *sampler);
struct message *live_header(struct live *live);

/* live_requests.c */
void live_request(struct feed *feed, const struct request *request);
bool live_change_source(struct live *live, struct source source, struct error *error);
void live_set_audit(struct live *live, bool on);

/* live_guard.c */
/* Refuses a rate that would cost too much, unless it is forced. */
struct sampler *live_open_sampler(struct live *live, struct source source, const struct plan *plan,
				  bool force, bool *needs_force, struct error *error);
/* Lowers a rate that has turned out to cost too much. Returns when to call again. */
uint64_t live_guard_step(struct live *live);
