#include "useradm/transaction/pending.h"

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/host/slice.h"
#include "lib/os/file.h"
#include "lib/os/member.h"
#include "useradm/accounts/logins.h"
#include "useradm/accounts/pause.h"
#include "useradm/cli/progress.h"
#include "useradm/devices/nodes.h"
#include "useradm/git/git.h"
#include "useradm/tools/tools.h"
#include "useradm/transaction/ranges.h"
#include "useradm/util/chroot.h"
#include "useradm/util/index.h"

#define NOTE_FILE STATE_DIR "/unfinished"

static int sync_shims(struct context *cx, const struct project *project)
{
	if (!uid_is_marked(project->uid))
		return 0;
	TRY(nodes_sync(cx, project));
	TRY(shims_sync(cx, project));
	return tools_sync(cx, project);
}

static int set_limits(struct context *cx, const struct project *project)
{
	return !is_chrooted() && slices_exist() ? slice_limit(cx, project) : 0;
}

static int halt(struct context *cx, const struct project *project)
{
	return project->enabled ? 0 : project_halt(cx, project);
}

static int resume(struct context *cx, const struct project *project)
{
	return project->enabled ? project_resume(cx, project) : 0;
}

static const struct {
	const char *name;
	int (*run)(struct context *cx, const struct project *project);
} table[PENDING_COUNT] = {
	[PENDING_SHIMS] = {"shims", sync_shims},
	[PENDING_LIMITS] = {"limits", set_limits},
	[PENDING_HALT] = {"halt", halt},
	[PENDING_RESUME] = {"resume", resume},
};

static const char *entry_for(struct context *cx, enum pending_step step,
			     const struct project *project)
{
	return format(cx, "%s:%u", table[step].name, project->uid);
}

/* The state's own sync makes the name last. The lines need not: they are about processes, which a
 * loss of power ends, and everyone's shims are looked at anyway. */
int pending_save(struct context *cx, const struct pending *pending)
{
	struct text lines = {.cx = cx};

	for (enum pending_step step = PENDING_LIMITS; step < PENDING_COUNT; step++) {
		for (size_t i = 0; i < pending->of[step].count; i++) {
			text_add(&lines, "\n");
			text_add(&lines, entry_for(cx, step, pending->of[step].items[i]));
		}
	}
	NEED(text_end(&lines));

	SCOPED_FD fd =
		open(NOTE_FILE, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_errno(cx, "cannot create " NOTE_FILE);
	return file_write_all(cx, fd, NOTE_FILE, content_of(lines.bytes));
}

static int do_for_all(struct context *cx, enum pending_step step, struct project_list projects)
{
	int result = 0;

	for (size_t i = 0; i < projects.count; i++) {
		const struct project *project = projects.items[i];
		SCOPED_CONTEXT one = {0};

		progress_show("Putting changes in force", i, projects.count);
		if (project->phase == PHASE_READY && table[step].run(&one, project) < 0)
			result = fail(cx, EIO, "saved, but not yet in force for %s: %s",
				      project->name, one.error);
	}
	progress_clear();
	return result;
}

int pending_run(struct context *cx, const struct state *state, const struct pending *pending)
{
	int result = logins_sync(cx, state);

	for (enum pending_step step = 0; step < PENDING_COUNT; step++) {
		int done = do_for_all(cx, step, pending->of[step]);

		result = done < 0 ? done : result;
	}
	TRY(result);
	TRY(ranges_sync(cx, pending->of[PENDING_SHIMS]));
	return file_remove(cx, AT_FDCWD, NOTE_FILE);
}

bool pending_is_noted(void)
{
	return access(NOTE_FILE, F_OK) == 0;
}

int pending_recover(struct context *cx, const struct state *state, const char **network_for)
{
	struct pending pending = {0};
	struct words lines = {0};
	struct index noted = {0};
	struct content note;

	if (!pending_is_noted())
		return 0;
	if (state->count)
		*network_for = "NAME";
	TRY(file_read_trusted(cx, NOTE_FILE, STATE_MAX_SIZE, &note));
	TRY(words_split(cx, note.bytes, "\n", &lines));
	for (size_t i = 0; i < lines.count; i++)
		TRY(index_add(cx, &noted, lines.items[i], 0));
	for (size_t i = 0; i < state->count; i++) {
		for (enum pending_step step = 0; step < PENDING_COUNT; step++) {
			const char *entry = entry_for(cx, step, &state->projects[i]);

			NEED(entry);
			if (step == PENDING_SHIMS || index_find(&noted, entry))
				TRY(project_list_add(cx, &pending.of[step], &state->projects[i]));
		}
	}
	return pending_run(cx, state, &pending);
}
