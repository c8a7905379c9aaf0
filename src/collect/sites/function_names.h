/* Finds the functions that the user means by a name, among a file's symbols. */
#pragma once

#include "base/text.h"
#include "collect/symbols/symbols.h"

#define NAMED_FUNCTIONS_MAX 32

/* How well a symbol fits. The end of a name is what follows its namespace, class or package. */
enum closeness { FITS_NOT, FITS_BY_END, FITS_WHOLLY };

enum closeness function_names_fit(const char *symbol, const char *wanted);
/*
 * Adds those that fit best to `found`, once for each address: a function's overloads, and the
 * copies that the compiler has made of it. Returns how well they fit.
 */
enum closeness function_names_find(symbol_list *found, const symbol_list *symbols,
				   const char *wanted);
/* Whether they are all of one name, as only those that fit by their end may not be. */
bool function_names_agree(const symbol_list *found);
/* As a list for a sentence, with their parameters. */
struct sentence function_names_list(const symbol_list *found);
/* Appends the nearest names to the error. Returns false. */
bool function_names_suggest(const symbol_list *symbols, const char *wanted, struct error *error);
/* For struct inlining_search. */
bool function_names_is_inlined(const struct inlining_search *search, const char *name,
			       const char *symbol);
