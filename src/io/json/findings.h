/* The findings of a run, as a line of their own and in a summary. */
#pragma once

#include "io/json/codec.h"

void codec_findings(struct codec o, struct diagnosis *diagnosis);
