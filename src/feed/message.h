/* All that passes between a feed and a front end. A message is not changed once it is sent. */
#pragma once

#include <stdatomic.h>

#include "feed/span_spec.h"
#include "model/summary.h"
#include "stats/timeline.h"

enum message_type {
	MSG_HEADER,
	MSG_FRAME,
	MSG_EVENTS,
	MSG_DETAIL,
	MSG_REPLY,
	MSG_SUMMARY,
	MSG_SKIPPED,
	MSG_TRIGGER,
	MSG_FINDINGS,
	MSG_OTHER, /* a line of a type that we do not know */
	MSG_REQUEST,
	MSG_NOTE,
	MSG_STATUS,
	MSG_REWIND, /* a replay has jumped: forget the frames so far */
	MSG_RECORDING,
	MSG_ARMED,
	MSG_TIMELINE,
	MSG_FINISH, /* from a front end that wants the last frame */
	MSG_END,
	MSG_TYPES
};

/* How each type of message leaves the program. One with no row never does. */
extern const struct message_form {
	const char *name; /* its "type" in JSON */
	bool recorded;
} message_forms[MSG_TYPES];

/* What is known of the subject being watched, since the watch began. */
struct detail {
	struct subject subject;
	const char *cmdline;
	int threads;
	uint64_t samples;
	uint64_t rest_ns; /* what those stand for that are in none of `functions` */
	hot_list functions;
};

/* What a request asks for. Beside each are the members of the request that it uses. */
enum op {
	OP_SOURCE,	/* source, force */
	OP_DELAY,	/* settings.delay */
	OP_CPUS,	/* settings.cpus */
	OP_STREAM,	/* settings.stream, settings.kinds */
	OP_IPI_FILTER,	/* settings.from, settings.to, settings.reasons */
	OP_RING_SIZE,	/* settings.ring_size */
	OP_AUDIT,	/* settings.audit */
	OP_SPAN_ADD,	/* span; subject.pid, if above 0, has the file that it names */
	OP_SPAN_DELETE, /* span */
	OP_CATALOG,	/* its reply has `names` */
	OP_WATCH,	/* subject, addresses */
	OP_CMDLINES,	/* settings.cmdlines */
	OP_PREFER,	/* preference */
	OP_SLEEPERS,	/* settings.sleepers */
	OP_ACK,		/* taken: what a remote reader has had since the header. No reply */
	OP_GATHER,	/* setting: an instrument's switch, whose name it has; settings */
	OP_REMOTE_END,	/* only those above can go to another machine, and have names */
	/* These two change a task. Having no names, they cannot come from another machine. */
	OP_SIGNAL, /* target; amount: the signal's number */
	OP_RENICE, /* target; amount: the change of each thread's nice value */
	/* Of these, only OP_RECONNECT has a reply. The others bring a note or a status. */
	OP_RECORD,  /* start or stop */
	OP_REPORT,  /* write one, under a name of its own */
	OP_TRIGGER, /* text: a condition to arm, or in a replay to look for; NULL for none any more
		     */
	OP_RECONNECT, /* force, if ssh may use the terminal */
	OP_PLAY,      /* or pause */
	OP_SPEED,     /* amount: so many doublings */
	OP_STEP,      /* amount: so many frames */
	OP_SEEK,      /* amount: nanoseconds since 1970 */
	OP_NEXT_SWITCH,
	OP_NEXT_DROP,
	OP_NEXT_PEAK,
	OP_NEXT_MATCH, /* of the last search, or else the next firing that was recorded */
	OP_FIND_TASK,  /* text: a part of its name */
	OP_LEAP,       /* amount: so many twentieths of the recording */
	OP_POINT,      /* part: to what stands out in it */
	OP_STOP,       /* a search or a sum that takes long */
	OP_MARK,       /* one end of a sum; with both ends marked, it clears them */
};

extern const char *const op_names[];

/* How much a run of messages holds, for the limits of queues and links. */
struct traffic {
	uint64_t frames, events;
};

static inline void traffic_add(struct traffic *sum, struct traffic part)
{
	sum->frames += part.frames;
	sum->events += part.events;
}

/* The tasks that a frame keeps first, when it has no room for all. */
struct preference {
	int64_t uid;	    /* NONE for any */
	char user[64];	    /* in place of `uid`, where only the name is known */
	char name[64];	    /* part of it, in any case */
	bool within_cgroup; /* of --cgroup */
};

/* A process or a thread, known by a thread's id and start so that a reused id cannot stand in. */
struct task_target {
	int pid, tid;
	int64_t start_ns; /* of the thread, as frames have it */
	bool whole_process;
};

/* Of the whole of a recording, from 0 to 1. */
struct run_part {
	double from, to;
};

struct request {
	uint64_t id;
	enum op op;
	struct source source;
	struct settings settings;
	size_t setting; /* as SETTING() gives it */
	struct subject subject;
	struct task_target target;
	struct preference preference;
	const char *span, *text;
	struct run_part part;
	bool force, addresses;
	bool suspends; /* with OP_SOURCE: our process is about to stop, and can guard nothing */
	struct traffic taken;
	int64_t amount;
};

/* With the source and settings now in force, whether or not the request succeeded. */
struct reply {
	uint64_t id;
	bool ok;
	bool needs_force;
	const char *why;
	struct source source;
	struct settings settings;
	name_list names;
};

struct note {
	const char *text;
	bool warning;
};

/* A condition has been met, in the frame that ends at that time. */
struct firing {
	int64_t ns, time;
	const char *condition, *seen; /* the second in words */
	double value;
	int cpu;
	const char *snapshot; /* NULL if it has none */
};

/* The conditions that are being watched, and what has come of them. */
struct armed {
	name_list conditions;
	uint64_t fired;
	uint64_t held_off; /* met again within an episode */
	uint64_t unsaved;  /* firings with no snapshot, for a cap or a failure */
};

/* One end of a part of a replay that is summed. */
struct sum_end {
	double at; /* as a share of the timeline */
	int64_t time;
};

/* Where a replay stands, or whether a remote machine is heard from. */
struct status {
	bool playing, ended;
	double speed;
	uint64_t frame, frames; /* from 1; each is UNKNOWN until it has been counted */
	double indexed, sought; /* shares of the file from 0 to 1; NaN while not at it */
	double at;		/* the share of the timeline that lies before the frame */
	int64_t first_time;
	struct sum_end ends[2];
	int found_pid; /* of a task that a search has just arrived at; else 0 */
	int marked;    /* how many of those are set */
	bool summed;   /* the frames since the last jump are those between them */
	bool stale;
};

/* It is shared between threads, and freed when the last holder drops it. */
struct message {
	enum message_type type;
	atomic_int holders;
	struct arena arena; /* owns all that the body points to */
	name_list lines;    /* that it was read from; emptied if it has been changed */
	union {
		struct header header;
		struct frame frame;
		event_list events; /* in time order */
		struct detail detail;
		struct reply reply;
		struct summary summary;
		struct diagnosis diagnosis;
		struct traffic skipped; /* that the reader was too slow for */
		struct note note;
		struct status status;
		struct firing firing;
		struct armed armed;
		struct timeline timeline;
		const char *recording; /* its file, or NULL once it has stopped */
		struct request request;
	};
};

struct message *message_new(enum message_type type);
struct message *message_note(bool warning, const char *format, ...) PRINTF_LIKE(2);
struct message *message_skipped(struct traffic *skipped); /* which it zeroes; NULL if it was zero */
struct message *message_status(const struct status *status);
struct message *message_request(const struct request *request); /* with copies of its text */
/* A refusal, unless `why` is NULL. */
struct message *message_reply(uint64_t id, const char *why, struct source source,
			      const struct settings *settings);
struct traffic message_traffic(const struct message *message);
size_t message_size(const struct message *message); /* the memory that it holds */
struct message *message_hold(struct message *message);
void message_drop(struct message *message); /* takes NULL too */
/* Holds `message`, which may be NULL, in place of the one in `slot`. */
void message_keep(struct message **slot, struct message *message);
