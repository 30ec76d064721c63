/* The account files against the state. They are read without their locks, and only once. */
#include <grp.h>

#include "lib/os/member.h"
#include "useradm/accounts/disk.h"
#include "useradm/accounts/files.h"
#include "useradm/accounts/range_claim.h"
#include "useradm/accounts/subids.h"
#include "useradm/audit/audit.h"

enum { NAME, HASH, ID, PASSWD_GID, PASSWD_HOME = 5, MOST_GROUPS = 64 };

/* Each file's lines by name, and for each uid and gid the names that have it. */
struct account_index {
	json_t *lines[TABLE_COUNT];
	json_t *holders[TABLE_COUNT];
};

static const char *const paths[TABLE_COUNT] = {"/etc/group", "/etc/gshadow", "/etc/shadow",
					       "/etc/passwd"};

static int append_under(struct context *cx, json_t *object, const char *key, json_t *value)
{
	if (!json_object_get(object, key) &&
	    json_object_set_new_nocheck(object, key, json_array()) < 0) {
		json_decref(value);
		return fail_memory(cx);
	}
	return document_append(cx, json_object_get(object, key), value);
}

static int read_table(struct context *cx, enum table table, struct account_index *out)
{
	struct content content = content_of("");
	struct words lines = {0};

	TRY(document_keep(cx, out->lines[table] = json_object()));
	TRY(document_keep(cx, out->holders[table] = json_object()));
	if (table != TABLE_GSHADOW || access(paths[table], F_OK) == 0)
		TRY(file_read_at(cx, AT_FDCWD, paths[table], (size_t)256 * MIB, &content));
	TRY(words_split(cx, content.bytes, "\n", &lines));
	for (size_t i = 0; i < lines.count; i++) {
		struct words fields = {0};

		TRY(account_fields(cx, lines.items[i], &fields));
		TRY(append_under(cx, out->lines[table], fields.items[NAME],
				 document_array(cx, fields)));
		if (fields.count > ID && (table == TABLE_PASSWD || table == TABLE_GROUP))
			TRY(append_under(cx, out->holders[table], fields.items[ID],
					 document_string(cx, fields.items[NAME])));
	}
	return 0;
}

static const char *field(const struct account_index *account_index, enum table table,
			 const char *user, size_t index)
{
	json_t *line = json_array_get(json_object_get(account_index->lines[table], user), 0);
	const char *text = json_string_value(json_array_get(line, index));

	return text ? text : "";
}

static void check_table(struct check *check, const struct account_index *account_index,
			enum table table, const char *user, const char *id)
{
	size_t count = json_array_size(json_object_get(account_index->lines[table], user));
	json_t *holders = json_object_get(account_index->holders[table], id);

	if (count == 0 && json_object_size(account_index->lines[table]))
		check_fail(check, format(check->cx, "sudo useradm add-project %s", check->project),
			   "%s is missing from %s", user, paths[table]);
	if (count > 1)
		check_fail(check, "delete the extra line with vipw or vigr",
			   "%s stands %zu times in %s", user, count, paths[table]);
	for (size_t i = 0; i < json_array_size(holders); i++)
		if (!same(json_string_value(json_array_get(holders, i)), user))
			check_fail(check, "give that one another id", "%s in %s has its id, %s",
				   json_string_value(json_array_get(holders, i)), paths[table], id);
}

static void check_field(struct check *check, const char *found, const char *wanted,
			const char *what)
{
	if (!same(found, wanted) && check->mark != MARK_FAIL)
		check_fail(check, format(check->cx, "put %s back with vipw or vigr", wanted),
			   "its %s is '%s', but the state has %s", what, found, wanted);
}

/* With mode 0700 an ACL counts for nothing, so this also speaks for projects that did not probe. */
static void check_home(struct check *check, const struct project *project)
{
	struct stat status;

	if ((project_setting(project, SETTING_DISK) || disk_exists(project->uid)) &&
	    !disk_is_in_force(check->cx, project))
		check_fail(check, format(check->cx, "sudo useradm mount-disks %s", project->name),
			   "the setting disk is not in force for %s", project->home);
	else if (lstat(project->home, &status) < 0 || !S_ISDIR(status.st_mode))
		check_fail(check,
			   format(check->cx, "restore it, or: sudo useradm add-project %s",
				  project->name),
			   "%s is missing, or no folder", project->home);
	else if (status.st_uid != project->uid || status.st_gid != project->uid ||
		 (status.st_mode & 0777) != 0700)
		check_fail(check,
			   format(check->cx, "sudo chown %s: %s; sudo chmod 700 %s", project->user,
				  project->home, project->home),
			   "%s has owner %u:%u and mode %04o", project->home, status.st_uid,
			   status.st_gid, status.st_mode & 07777);
}

static int check_account(struct check *check, const struct account_index *account_index,
			 const struct project *project)
{
	const char *id = format(check->cx, "%u", project->uid);
	const char *user = project->user;

	NEED(id);
	if (project->phase != PHASE_READY) {
		check_doubt(check, "it is being added or removed; the next change finishes that");
		return 0;
	}
	for (enum table table = 0; table < TABLE_COUNT; table++)
		check_table(check, account_index, table, user, id);
	check_field(check, field(account_index, TABLE_PASSWD, user, ID), id, "uid");
	check_field(check, field(account_index, TABLE_PASSWD, user, PASSWD_GID), id, "gid");
	check_field(check, field(account_index, TABLE_GROUP, user, ID), id, "group's id");
	check_field(check, field(account_index, TABLE_PASSWD, user, PASSWD_HOME), project->home,
		    "home");
	if (check->mark != MARK_FAIL && (!*field(account_index, TABLE_SHADOW, user, HASH) ||
					 !*field(account_index, TABLE_PASSWD, user, HASH)))
		check_fail(check,
			   format(check->cx, "sudo pwconv; sudo useradm password %s --rotate",
				  project->name),
			   "it has an empty password");
	if (!uid_is_marked(project->uid))
		check_fail(check, format(check->cx, "sudo useradm add-project %s", project->name),
			   MARKER_DIR "/%s is missing", id);
	check_home(check, project);
	check_pass(check);
	return 0;
}

/* Through NSS, as a login would get them. */
static int check_groups(struct check *check, const struct project *project)
{
	gid_t groups[MOST_GROUPS];
	int count = MOST_GROUPS;

	if (getgrouplist(project->user, project->uid, groups, &count) < 0)
		count = MOST_GROUPS;
	for (int i = 0; i < count; i++) {
		const struct group *group = groups[i] == project->uid ? NULL : getgrgid(groups[i]);
		const char *name = group ? group->gr_name : "?";

		if (groups[i] != project->uid)
			check_fail(check, format(check->cx, "sudo usermod -G '' %s", project->user),
				   "it is in the group %s", name);
	}
	check_pass(check);
	return 0;
}

static int check_subids(struct check *check, struct subids ranges, const struct project *project)
{
	const char *id = format(check->cx, "%u", project->uid);

	const char *repair = format(check->cx, "sudo useradm set %s containers %s", project->name,
				    project_has_containers(project) ? "on" : "off");
	int64_t first = project_subids(project);
	int64_t last = first + SUBID_COUNT - 1;
	size_t lines = 0;

	NEED(id && repair);
	for (size_t i = 0; i < ranges.count; i++) {
		const struct subid_range *range = &ranges.items[i];
		bool is_own = same(range->owner, project->user) || same(range->owner, id);

		if (is_own && first && range->first == first && range->last == last)
			lines |= same(range->file, SUBUID_FILE) ? 1U : 2U;
		else if (is_own)
			check_fail(check, subids_fix(check->cx, range, range->first, range->last),
				   "it has a range in %s, and no rule or limit knows those ids",
				   range->file);
		else if (project->uid >= range->first && project->uid <= range->last)
			check_fail(check, subids_fix(check->cx, range, project->uid, project->uid),
				   "%s can act as it: %s gives them the id %s", range->owner,
				   range->file, id);
		else if (first && range->first <= last && range->last >= first)
			check_fail(check, subids_fix(check->cx, range, first, last),
				   "%s can act as its containers: %s gives them ids of its range",
				   range->owner, range->file);
	}
	if (project_has_containers(project) && lines != 3)
		check_fail(check, repair, "its range is missing from %s",
			   lines & 1 ? SUBGID_FILE : SUBUID_FILE);
	if (!project_has_containers(project) && lines)
		check_fail(check, repair, "%s still lets it use its range",
			   lines & 1 ? SUBUID_FILE : SUBGID_FILE);
	if (first && range_of_uid(project->uid) != first)
		check_fail(check, repair, "its range is not marked as its own in " SUBID_DIR);
	check_pass(check);
	return 0;
}

static int check_unknown_accounts(struct check *check, const struct account_index *account_index,
				  const struct state *state)
{
	json_auto_t *known = json_object();
	struct words markers = {0};
	json_t *users = account_index->lines[TABLE_PASSWD];

	for (size_t i = 0; i < state->count; i++) {
		const char *id = format(check->cx, "%u", state->projects[i].uid);

		NEED(id);
		TRY(document_set(check->cx, known, state->projects[i].user, json_true()));
		TRY(document_set(check->cx, known, id, json_true()));
	}
	for (void *at = json_object_iter(users); at; at = json_object_iter_next(users, at))
		if (starts_with(json_object_iter_key(at), USER_PREFIX) &&
		    !json_object_get(known, json_object_iter_key(at)))
			check_fail(check, "remove that user, or rename it with usermod -l",
				   "the user %s is no project, and has no network rules",
				   json_object_iter_key(at));
	TRY(directory_list(check->cx, AT_FDCWD, MARKER_DIR, &markers));
	for (size_t i = 0; i < markers.count; i++)
		if (!json_object_get(known, markers.items[i]))
			check_fail(check, "restore a newer state, or delete that folder",
				   MARKER_DIR "/%s belongs to no project", markers.items[i]);
	check_pass(check);
	return 0;
}

int audit_accounts(struct audit *audit)
{
	struct context *cx = audit->cx;
	struct check strays = {cx, "strays",
			       .claim = "every project user and marker is in the state"};
	struct account_index account_index = {0};
	struct subids ranges = {0};
	int result = audit->damage ? fail(cx, EBADMSG, "the projects are unknown") : 0;

	for (enum table table = 0; table < TABLE_COUNT && result == 0; table++)
		result = read_table(cx, table, &account_index);
	if (result == 0)
		result = subids_read(cx, &ranges);
	TRY(report_add(&audit->report, &strays,
		       result < 0
			       ? result
			       : check_unknown_accounts(&strays, &account_index, &audit->state)));
	for (size_t i = 0; i < audit->state.count; i++) {
		const struct project *project = &audit->state.projects[i];
		struct check account = {cx, "account", project->name,
					.claim = "its account and home agree with the state"};
		struct check groups = {cx, "groups", project->name,
				       .claim = "is in no extra group"};
		struct check subids = {
			cx, "subids", project->name,
			.claim = project_subids(project)
					 ? "its subordinate ids are as the state has them, and "
					   "nobody else's"
					 : "its id is in no subordinate range, and it has none"};

		if (!audit_covers(audit, project))
			continue;
		TRY(report_add(&audit->report, &account,
			       result < 0 ? result
					  : check_account(&account, &account_index, project)));
		TRY(report_add(&audit->report, &groups, check_groups(&groups, project)));
		TRY(report_add(&audit->report, &subids,
			       result < 0 ? result : check_subids(&subids, ranges, project)));
	}
	return 0;
}
