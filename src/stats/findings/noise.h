/* The finding of noise: what the worst hit CPU, or some tasks, lost and to what. */
#pragma once

#include "stats/findings/finding.h"
#include "stats/noise_picture.h"

finder noise_find;
/* Its evidence is the picture. */
struct finding noise_finding(const struct noise_picture *picture);
/* The row of that finding's culprit; NULL unless one cause has taken half of the loss. */
const struct noise_row *noise_main_row(const struct noise_picture *picture);
