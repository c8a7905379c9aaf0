/* The worst sign of trouble that a frame has with no instrument turned on. */
#pragma once

#include "stats/findings/finding.h"

/*
 * It is of the kind quota, contention, disk, reclaim or steal. The first names the cgroup as its
 * culprit, and the second the task as its victim. Its evidence is the frame.
 */
finder signs_find;
