#include "feed/setup.h"

#include <pwd.h>

#include "base/parse.h"
#include "base/text.h"

bool setup_filter_user(struct task_filter *filter, const char *text, bool local,
		       struct error *error)
{
	struct passwd entry, *found = NULL;
	char name[256], strings[4096];
	long number;

	parse_item(&text, name, sizeof(name));
	if (*text || !*name)
		return fail_usage(error, "give one user, not a list");

	bool numeric = parse_integer(name, 0, UINT32_MAX - 1, &number, error);

	if (!numeric && local &&
	    (getpwnam_r(name, &entry, strings, sizeof(strings), &found) || !found))
		return fail_usage(error, "there is no user '%.40s'; give a login name or a uid",
				  name);
	filter->uid = numeric ? number : found ? (int64_t)found->pw_uid : NONE;
	text_copy(filter->user, sizeof(filter->user), filter->uid == NONE ? name : "");
	error->text[0] = 0;
	return true;
}
