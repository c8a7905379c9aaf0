#include "collect/sites/function_names.h"

#include "collect/symbols/demangle.h"
#include "feed/span_spec.h"

#define LISTED_MAX 4

/* What a compiler puts behind the name of a whole copy, and a linker behind that of a version. */
static const char *const copy_marks[] = { ".constprop.", ".isra.",	  ".lto_priv.", ".llvm.",
					  ".localalias", ".specialized.", ".__uniq.",	"@" };

/* Such a piece of a function is come to from the function, and is no call of it. */
static bool is_piece(const char *symbol)
{
	const char *cold = strstr(symbol, ".cold");

	return strstr(symbol, ".part.") || (cold && (!cold[5] || cold[5] == '.'));
}

/* The caller frees it. */
static char *plain_name(const char *symbol, char *(*demangle)(const char *))
{
	char *own = xstrdup(symbol), *mark;

	for (size_t i = 0; i < COUNT_OF(copy_marks); i++)
		if ((mark = strstr(own, copy_marks[i])))
			*mark = 0;

	char *plain = demangle(own);

	if (!plain)
		return own;
	free(own);
	return plain;
}

/* Takes out the arguments of templates and generics, and tags such as [abi:cxx11]. */
static char *drop_brackets(char *name)
{
	char *kept = name;
	int depth = 0;

	/* Rust's <Type as Trait>::method begins with one, and an operator's name can be one. */
	if (*name == '<' || strstr(name, "operator"))
		return name;
	for (const char *at = name; *at; at++) {
		depth += *at == '<' || *at == '[';
		if (!depth)
			*kept++ = *at;
		depth -= depth && (*at == '>' || *at == ']');
	}
	*kept = 0;
	return name;
}

/* From the end, and whatever the spaces. */
static enum closeness compare_ends(const char *name, const char *wanted)
{
	size_t left = strlen(name), rest = strlen(wanted);

	while (rest) {
		if (wanted[rest - 1] == ' ')
			rest--;
		else if (left && name[left - 1] == ' ')
			left--;
		else if (!left || name[--left] != wanted[--rest])
			return FITS_NOT;
	}
	return !left ? FITS_WHOLLY : strchr(":./ ", name[left - 1]) ? FITS_BY_END : FITS_NOT;
}

enum closeness function_names_fit(const char *symbol, const char *wanted)
{
	if (!strcmp(symbol, wanted))
		return FITS_WHOLLY;
	if (is_piece(symbol))
		return FITS_NOT;

	char *name = plain_name(symbol, demangle_name);
	enum closeness fit = compare_ends(name, wanted);

	fit = fit ? fit : compare_ends(drop_brackets(name), wanted);
	free(name);
	if (fit || !strchr(wanted, '('))
		return fit;
	name = plain_name(symbol, demangle_signature);
	fit = compare_ends(name, wanted);
	free(name);
	return fit;
}

enum closeness function_names_find(symbol_list *found, const symbol_list *symbols,
				   const char *wanted)
{
	enum closeness best = FITS_NOT;

	list_each(symbol, symbols) {
		enum closeness fit =
			symbol->is_label ? FITS_NOT : function_names_fit(symbol->name, wanted);
		bool is_known = false;

		if (!fit || fit < best)
			continue;
		found->n = fit > best ? 0 : found->n;
		best = fit;
		list_each(other, found)
			is_known |= other->address == symbol->address;
		/* One more than may be timed shows that there are too many. */
		if (!is_known && found->n <= NAMED_FUNCTIONS_MAX)
			*list_add(NULL, found) = *symbol;
	}
	return best;
}

bool function_names_agree(const symbol_list *found)
{
	char *first = drop_brackets(plain_name(found->v->name, demangle_name));
	bool agree = true;

	list_each(symbol, found) {
		char *name = drop_brackets(plain_name(symbol->name, demangle_name));

		agree &= !strcmp(name, first);
		free(name);
	}
	free(first);
	return agree;
}

struct sentence function_names_list(const symbol_list *found)
{
	struct sentence list = { "" };

	for (size_t i = 0; i < MIN(found->n, LISTED_MAX); i++) {
		char *signature = demangle_signature(found->v[i].name);

		text_append(list.text, sizeof(list.text), "%s%.100s", i ? ", " : "",
			    signature ? signature : found->v[i].name);
		free(signature);
	}
	if (found->n > LISTED_MAX)
		text_append(list.text, sizeof(list.text), " and others");
	return list;
}

static const char *last_part(const char *name)
{
	const char *part = name + strlen(name);

	while (part > name && !strchr(":.", part[-1]))
		part--;
	return part;
}

bool function_names_suggest(const symbol_list *symbols, const char *wanted, struct error *error)
{
	struct arena arena = { 0 };
	name_list names = { 0 };

	list_each(symbol, symbols) {
		char *name = drop_brackets(plain_name(symbol->name, demangle_name));

		if (!symbol->is_label && !is_piece(symbol->name))
			*list_add(&arena, &names) = arena_strdup(&arena, name);
		free(name);
	}
	span_spec_suggest_by(last_part, &names, wanted, error);
	arena_free(&arena);
	return false;
}

/* The first test is the cheap one. A function of one source file may have no mangled name. */
bool function_names_is_inlined(const struct inlining_search *search, const char *name,
			       const char *symbol)
{
	const char *wanted = search->wanted,
		   *own = symbol && name == symbol ? last_part(name) : name;

	if (!memmem(wanted, strlen(wanted), own, strcspn(own, "<[]")))
		return false;
	return symbol ? (int)function_names_fit(symbol, wanted) >= search->closeness
		      : function_names_fit(name, wanted) || compare_ends(wanted, name);
}
