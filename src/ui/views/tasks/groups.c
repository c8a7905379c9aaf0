#include "ui/views/tasks/groups.h"

#define CLOSED_MAX 4096

static void leave_group(struct listing *listing)
{
	if (listing->within.kind)
		listing->grouping = listing->outer_grouping;
	listing->within = (struct task_group){ 0 };
}

/* The selection goes along as far as the new rows have one for it. */
static void group_by(struct tasks_state *state, struct ui *ui, int grouping)
{
	static const char *const words[GROUPINGS] = {
		[BY_PROCESS] = "A row for each process; G goes on to threads",
		[BY_THREAD] = "A row for each thread; G goes on to names",
		[BY_NAME] = "A row for each name; Enter opens one, and G goes on to users",
		[BY_USER] = "A row for each user; Enter opens one, and G goes on to cgroups",
		[BY_CGROUP] = "A row for each cgroup; Enter opens one, and F5 shows their tree",
		[BY_TREE] = "Each row has the sum of its branch; Left closes one, and F5 goes back",
		[BY_CGROUP_TREE] =
			"Each row has the sum of its branch; Left closes one, and F5 goes back",
	};
	int pid = ui->subject.group.kind == GROUP_BRANCH ? (int)ui->subject.group.id
							 : ui->subject.pid;
	bool has_pids = grouping <= BY_THREAD || grouping == BY_TREE;

	ui->show.listing.grouping = grouping;
	state->picks = false;
	ui->subject = state->marked.subject =
		has_pids && pid != NONE
			? (struct subject){ pid, grouping == BY_THREAD ? pid : NONE, NONE }
			: NO_SUBJECT;
	if (!subject_is_tasks(ui->subject))
		state->scroll.selected = state->scroll.top = 0;
	ui_note(ui, ROLE_NOTICE, "%s", words[grouping]);
}

static int tree_or_back(int grouping)
{
	if (grouping_is_tree(grouping))
		return grouping == BY_TREE ? BY_PROCESS : BY_CGROUP;
	return grouping == BY_CGROUP ? BY_CGROUP_TREE : BY_TREE;
}

/* The group's own row comes first there and stays selected, so a second Enter gives its details. */
static void open_group(struct tasks_state *state, struct ui *ui)
{
	struct listing *listing = &ui->show.listing;

	listing->within = state->marked.subject.group;
	listing->outer_grouping = listing->grouping;
	listing->grouping = BY_PROCESS;
	state->scroll.selected = state->scroll.top = 0;
	tasks_view_pick(state, ui);
	ui_note(ui, ROLE_NOTICE,
		"On the total, Enter gives the group's details, S its stacks and 8 its waits");
}

static bool is_other(void *id, void *value)
{
	return *(uint64_t *)value != *(uint64_t *)id;
}

static bool close_branch(struct tasks_state *state, struct ui *ui, bool close)
{
	struct task_group *branch = &state->marked.subject.group;

	if (!state->marked.has_branch || close == (map_find(&state->closed, &branch->id) != NULL))
		return false;
	if (!state->closed.key_size || state->closed.count >= CLOSED_MAX) {
		map_clear(&state->closed);
		state->closed = MAP_OF(uint64_t, uint64_t);
	}
	if (close)
		*(uint64_t *)map_get(&state->closed, &branch->id) = branch->id;
	else
		map_keep(&state->closed, is_other, &branch->id);
	tasks_view_pick(state, ui);
	return true;
}

bool tasks_view_group(struct tasks_state *state, struct ui *ui, enum action_id action)
{
	struct listing *listing = &ui->show.listing;

	switch (action) {
	case DO_GROUP:
		leave_group(listing);
		group_by(state, ui,
			 listing->grouping < BY_CGROUP ? listing->grouping + 1 : BY_PROCESS);
		return true;
	case DO_TREE:
		leave_group(listing);
		group_by(state, ui, tree_or_back(listing->grouping));
		return true;
	case DO_THREADS:
		group_by(state, ui, listing->grouping == BY_THREAD ? BY_PROCESS : BY_THREAD);
		ui->note.text[0] = 0; /* the title of the first column says it */
		return true;
	case DO_LEFT:
	case DO_RIGHT:
		return close_branch(state, ui, action == DO_LEFT);
	case DO_ENTER:
		if (!state->marked.subject.group.kind || listing->within.kind)
			return false;
		open_group(state, ui);
		return true;
	case DO_BACK:
		if (!listing->within.kind)
			return false;
		ui->subject = state->marked.subject =
			(struct subject){ NONE, NONE, NONE, listing->within };
		leave_group(listing);
		return true;
	case DO_CLEAR:
		if (!listing_is_narrowed(listing))
			return false;
		leave_group(listing);
		listing->filter = (struct task_filter){ .uid = NONE };
		listing->name[0] = 0;
		listing->hide_kthreads = false;
		return true;
	default:
		return false;
	}
}
