#include "io/json/findings.h"

static void codec_victim(struct codec *c, const char *key, struct finding_party *party)
{
	OBJECT;

	FIELD(id, party, pid);
	codec_text(&o, "comm", &party->name);
	FIELD(text, party, cgroup);
}

static void codec_culprit(struct codec *c, const char *key, struct finding_party *party)
{
	OBJECT;

	FIELD(id, party, pid);
	codec_text(&o, "comm", &party->name);
	FIELD(text, party, cgroup);
	codec_long_text(&o, "function", &party->function);
	FIELD(text, party, path);
}

static void codec_finding(struct codec *c, const char *key, struct worded_finding *finding)
{
	OBJECT;

	FIELD(name, finding, kind, finding_names);
	FIELD(mask, finding, links, finding_names);
	FIELD(real, finding, seconds, 6);
	FIELD(victim, finding, victim);
	FIELD(culprit, finding, culprit);
	FIELD(some_text, finding, text);
	FIELD(some_text, finding, advice);
}

void codec_findings(struct codec o, struct diagnosis *diagnosis)
{
	FIELD_LIST(diagnosis, findings, codec_finding);
	FIELD(mask, diagnosis, checked, finding_names);

	struct codec unchecked = codec_object(&o, "unchecked", NULL);

	for (int kind = 0; kind < FINDING_KINDS; kind++)
		if (WRITTEN_IF(diagnosis->unchecked[kind]))
			codec_text(&unchecked, finding_names[kind], &diagnosis->unchecked[kind]);
	if (o.in)
		diagnosis->known = !diagnosis->findings.unknown;
}
