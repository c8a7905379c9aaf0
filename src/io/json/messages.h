/* The fields of each type of line, both ways. */
#pragma once

#include "io/json/codec.h"

/* By the message's type. It does nothing for events, which are one message for many lines. */
void codec_message(struct codec o, struct message *message);
void codec_frame(struct codec o, struct frame *frame);
void codec_request(struct codec o, struct request *request);
