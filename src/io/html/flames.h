/* Flame graphs as the page's data. Each is cut down to its heaviest boxes, which bounds the file.
 */
#pragma once

#include "io/html/page.h"
#include "stats/diff/diff_flame.h"

void page_add_flame(json *part, const struct stacks *stacks, struct arena *arena);
void page_add_diff_flame(json *part, const struct diff_flame *flame, struct arena *arena);
