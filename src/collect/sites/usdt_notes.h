/* Finds a pair of USDT probes in the notes that <sys/sdt.h> leaves in a file. */
#pragma once

#include "collect/sites/site_plan.h"
#include "collect/symbols/elf_file.h"
#include "feed/span_spec.h"

bool usdt_notes_find(struct site_plan *plan, const struct elf_file *file,
		     const struct span_spec *spec, struct error *error);
