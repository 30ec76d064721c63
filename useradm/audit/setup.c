/* The checks of the machine's set-up. They read settings, to name the cause of what probes find. */
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/netd.h"
#include "lib/store/seal.h"
#include "useradm/audit/audit.h"
#include "useradm/setup/pam_files.h"
#include "useradm/setup/sudo_conf.h"
#include "useradm/setup/sudo_kind.h"

#define ACTIVATE "sudo useradm activate"

static int check_state(struct audit *audit, struct check *check)
{
	SCOPED_CONTEXT secrets = {0};
	struct secret password;
	struct secret key;

	if (audit->damage)
		check_fail(check, "fix that, or restore the state from a backup", "%s",
			   audit->damage);
	/* Opened apart, and wiped before any agent is forked. */
	for (size_t i = 0; i < audit->state.count; i++) {
		if (unseal_password(&secrets, &audit->state.projects[i], &key, &password) < 0)
			check_fail(check, "fix that, or restore the key from a backup", "%s",
				   secrets.error);
		context_free(&secrets);
	}
	check_pass(check);
	return 0;
}

static int check_plugin(struct audit *audit, struct check *check)
{
	struct marked_file file;
	struct sudo_conf_plan plan;
	struct words ours = {0};
	struct words lines = {0};

	TRY(sudo_conf_read(audit->cx, &file));
	TRY(sudo_conf_plan(audit->cx, &file, &plan));
	TRY(sudo_conf_plugins(audit->cx, plan.block, &ours));
	TRY(sudo_conf_plugins(audit->cx, file.original, &lines));
	for (size_t i = 0; i < lines.count; i++) {
		bool is_foreign = plan.foreign && same(plan.foreign, lines.items[i]);

		if (!words_have(ours, lines.items[i]))
			check_fail(check, is_foreign ? "comment that line out" : ACTIVATE,
				   SUDO_CONF " also has '%s'", lines.items[i]);
	}
	for (size_t i = 0; i < ours.count; i++)
		if (!words_have(lines, ours.items[i]))
			check_fail(check, ACTIVATE, SUDO_CONF " lacks '%s'", ours.items[i]);
	check_pass(check);
	return 0;
}

static int check_sudo_kind(struct audit *audit, struct check *check)
{
	const char *fault = NULL;
	struct stat status;

	if (stat(classic_sudo(), &status) == 0 && (status.st_uid != 0 || status.st_mode & 022)) {
		check_doubt(check, "%s is not root's alone", classic_sudo());
		return 0;
	}
	TRY(classic_sudo_fault(audit->cx, &fault));
	if (fault)
		check_fail(check, INSTALL_CLASSIC_SUDO, "%s", fault);
	check_pass(check);
	return 0;
}

static int check_pam(struct audit *audit, struct check *check)
{
	struct words faults = {0};
	struct words services = {0};

	TRY(pam_files_examine(audit->cx, &faults));
	for (size_t i = 0; i < faults.count; i++)
		check_fail(check, ACTIVATE, "%s", faults.items[i]);
	TRY(directory_list(audit->cx, AT_FDCWD, PAM_DIR, &services));
	TRY(directory_list(audit->cx, AT_FDCWD, PAM_VENDOR_DIR, &services));
	for (size_t i = 0; i < services.count; i++) {
		const char *module = NULL;

		/* Such as runuser-l.dpkg-old, which no program asks for. */
		if (strpbrk(services.items[i], ".~"))
			continue;
		TRY(pam_find_early_module(audit->cx, services.items[i], &module));
		if (module)
			check_fail(check, "move that line below the one that brings in the gate",
				   "the PAM service %s runs %s before the gate", services.items[i],
				   module);
	}
	check_pass(check);
	return 0;
}

static int check_netd(struct audit *audit, struct check *check)
{
	struct netd_answer answer = {0};
	bool is_needed = audit->state.vpn;
	int result = netd_ask(audit->cx, NETD_SYNC, &answer);

	audit->netd_runs = result == 0;
	for (size_t i = 0; i < audit->state.count; i++)
		is_needed |= project_needs_rules(&audit->state.projects[i], clock_now());
	if (!is_needed)
		check_skip(check, "no project's network is filtered");
	else if (result == -ECONNREFUSED || answer.failure)
		check_fail(check, "sudo useradm net up", "%s",
			   result < 0 ? audit->cx->error : answer.failure);
	else if (result < 0 || answer.trouble)
		check_doubt(check, "%s", result < 0 ? audit->cx->error : answer.trouble);
	else
		check_pass(check);
	return 0;
}

static int check_mode(struct check *check, const char *path, mode_t forbidden)
{
	const char *word = path ? quoted(check->cx, path) : NULL;
	struct stat status;

	NEED(word);
	if (stat(path, &status) < 0)
		return errno == ENOENT ? 0 : fail_errno(check->cx, "cannot examine %s", path);
	if (status.st_uid != 0)
		check_fail(check, format(check->cx, "check it, then: sudo chown root %s", word),
			   "%s belongs to uid %u", word, status.st_uid);
	if (status.st_mode & forbidden)
		check_fail(check,
			   format(check->cx, "check it, then: sudo chmod %o %s",
				  status.st_mode & 07777 & ~forbidden, word),
			   "%s has mode %04o", word, status.st_mode & 07777);
	return 0;
}

static int check_modes(struct audit *audit, struct check *check)
{
	enum { SECRET = 077, SHADOWED = 027, READABLE = 022, DIRECTORY_ALONE = 0, PROGRAM = 06022 };
	static const struct {
		const char *path;
		mode_t forbidden;
		mode_t forbidden_within;
	} places[] = {
		{STATE_FILE, SECRET, DIRECTORY_ALONE},
		{KEY_FILE, SECRET, DIRECTORY_ALONE},
		{BASELINE_FILE, SECRET, DIRECTORY_ALONE},
		{REQUEST_DIR, SECRET, DIRECTORY_ALONE},
		{LOG_DIR, SECRET, DIRECTORY_ALONE},
		{RUN_DIR, SECRET, DIRECTORY_ALONE},
		{STATE_DIR, READABLE, READABLE},
		{MARKER_DIR, READABLE, READABLE},
		{CONFIG_DIR, READABLE, READABLE},
		{LOCAL_GUARD_DIR, READABLE, READABLE},
		{STOCK_GUARD_DIR, READABLE, READABLE},
		{NET_DATA_DIR, READABLE, READABLE},
		{LIBEXEC_DIR, READABLE, PROGRAM},
		{COMMAND_FILE, PROGRAM, DIRECTORY_ALONE},
		{"/etc/pam.d", READABLE, READABLE},
		{"/etc/sudoers.d", READABLE, READABLE},
		{SUDO_CONF, READABLE, DIRECTORY_ALONE},
		{"/etc/sudoers", READABLE, DIRECTORY_ALONE},
		{"/etc/passwd", READABLE, DIRECTORY_ALONE},
		{"/etc/group", READABLE, DIRECTORY_ALONE},
		{"/etc/shadow", SHADOWED, DIRECTORY_ALONE},
		{"/etc/gshadow", SHADOWED, DIRECTORY_ALONE},
		{HOME_DIR, READABLE, DIRECTORY_ALONE},
	};

	for (size_t i = 0; i < COUNT(places); i++) {
		struct words names = {0};

		TRY(check_mode(check, places[i].path, places[i].forbidden));
		if (places[i].forbidden_within)
			TRY(directory_list(audit->cx, AT_FDCWD, places[i].path, &names));
		for (size_t j = 0; j < names.count; j++)
			TRY(check_mode(check,
				       format(audit->cx, "%s/%s", places[i].path, names.items[j]),
				       places[i].forbidden_within));
	}
	check_pass(check);
	return 0;
}

int audit_setup(struct audit *audit)
{
	static const struct {
		const char *id;
		int (*run)(struct audit *audit, struct check *check);
		const char *claim;
		bool needs_projects;
	} checks[] = {
		{"state", check_state, "the state is sound, and the key opens it", false},
		{"plugin", check_plugin, "sudo.conf names our plugin and no other", true},
		{"sudo-rs", check_sudo_kind, "classic sudo is there for the projects", false},
		{"pam", check_pam, "the gate is in PAM's common files and runuser's", true},
		{"keeper", check_netd, "the network rules are in force", true},
		{"file-modes", check_modes, "our files, sudo's and PAM's are root's alone", false},
	};

	for (size_t i = 0; i < COUNT(checks); i++) {
		struct check check = {audit->cx, checks[i].id, .claim = checks[i].claim};
		bool applies = !checks[i].needs_projects || audit->state.count;

		check_skip(&check,
			   audit->damage ? "the projects are unknown" : "there is no project yet");
		TRY(report_add(&audit->report, &check, applies ? checks[i].run(audit, &check) : 0));
	}
	return 0;
}
