/* The names of C++, Rust and D as their authors wrote them, less the parameters. */
#pragma once

/* NULL for a name that is not mangled. The caller frees it. */
char *demangle_name(const char *name);
char *demangle_signature(const char *name); /* the same, with the parameters */
