/* A map of causes against many CPUs, in which a cell has the worst CPU of its group. */
#pragma once

#include "stats/noise_picture.h"
#include "ui/widgets/draw.h"

/* As it was last drawn. */
struct noise_map {
	struct box cells;
	int span; /* CPUs in one cell */
};

/* A line of titles, one for all causes, and then those that take the most of any one CPU. */
void noise_map_draw(struct noise_map *map, const struct noise_picture *picture, struct box box,
		    struct arena *arena);
/* The worst CPU of that cell, or NONE if there is no such cell. */
int noise_map_cpu(const struct noise_map *map, const struct noise_picture *picture, int cell);
int noise_map_cell(const struct noise_map *map, const struct noise_picture *picture, int cpu);
