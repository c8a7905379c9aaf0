#include "base/owner.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/parse.h"

#define GROUPS_MAX 256 /* a user with more acts with none but the first */

static bool read_id(const char *variable, long *id)
{
	const char *text = getenv(variable);
	struct error ignored;

	return text && parse_integer(text, 0, UINT32_MAX - 1, id, &ignored);
}

bool owner_ids(uid_t *uid, gid_t *gid)
{
	long user = 0, group = 0;
	bool sudo = !geteuid() && read_id("SUDO_UID", &user) && user;

	*uid = sudo ? (uid_t)user : geteuid();
	*gid = sudo && read_id("SUDO_GID", &group) ? (gid_t)group : getegid();
	return sudo;
}

/* sudo sets HOME to root's, unless it is told to keep it. */
const char *owner_home(void)
{
	const char *home = getenv("HOME");
	const struct passwd *entry;
	uid_t uid;
	gid_t gid;
	bool sudo = owner_ids(&uid, &gid);

	if (home && *home && !(sudo && (entry = getpwuid(0)) && !strcmp(home, entry->pw_dir)))
		return home;
	return (entry = getpwuid(uid)) ? entry->pw_dir : NULL;
}

/* By the system call, as the C library's would change all threads. */
static void take_groups(bool on, uid_t uid, gid_t gid)
{
	static __thread gid_t ours[GROUPS_MAX];
	static __thread int our_count = -1;
	const struct passwd *entry = on ? getpwuid(uid) : NULL;
	gid_t theirs[GROUPS_MAX];
	int count = GROUPS_MAX;

	if (our_count < 0)
		our_count = getgroups(GROUPS_MAX, ours);
	if (!entry || getgrouplist(entry->pw_name, gid, theirs, &count) < 0)
		count = 0;
	if (our_count >= 0)
		syscall(SYS_setgroups, on ? count : our_count, on ? theirs : ours);
}

void owner_act(bool on)
{
	uid_t uid;
	gid_t gid;

	if (owner_ids(&uid, &gid)) {
		take_groups(on, uid, gid);
		setfsgid(on ? gid : getegid());
		setfsuid(on ? uid : geteuid());
	}
}
