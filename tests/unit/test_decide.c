/* Verdicts on commands and on entry. */
#include "tests/unit/support.h"

#define RUN_GRANT(...) ((struct grant){.kind = KIND_RUN, .value = __VA_ARGS__})
#define APT_GRANT(...) ((struct grant){.kind = KIND_APT, .value = __VA_ARGS__})

static struct project web_with(struct grant first, struct grant second)
{
	struct project project = project_named("web", 70000);

	give(&project, first);
	give(&project, second);
	return project;
}

static void expect_reason(struct verdict verdict, const char *reason, const char *input)
{
	EXPECT(same(reason_name(verdict.reason), reason) &&
		       verdict_allows(&verdict) == is_listed("granted built-in owner", reason),
	       "%s: wanted %s, got %s: %s", input, reason, reason_name(verdict.reason),
	       shown(verdict.detail));
}

static void commands_get_their_reasons(NO_STATE)
{
	static const struct {
		const char *target, *line, *reason, *argument;
	} rows[] = {
		{"root", "deploy prod", "granted", NULL},
		{"root", "/bin/deploy staging 3", "granted", NULL},
		{"root", "deploy test", "argument", "test"},
		{"root", "deploy prod 3 -f", "argument", "-f"},
		{"root", "deploy", "argument", NULL},
		{"root", "/usr/local/bin/deploy prod", "no-grant", "/usr/local/bin/deploy"},
		{"root", "/usr/sbin/deploy prod", "no-grant", "/usr/sbin/deploy"},
		{"root", "id", "no-grant", "id"},
		{"root", "missing", "program", "missing"},
		{"postgres", "deploy prod", "target", NULL},
		{"postgres", "vacuumdb", "granted", NULL},
		{"root", "vacuumdb", "target", NULL},
		{"#-1", "vacuumdb", "target", NULL},
		{"root", "fresh", "granted", NULL},
		{"root", "stale", "grant-expired", NULL},
		{"root", "true", "built-in", NULL},
		{"root", "true x", "no-grant", "true"},
		{"postgres", "true", "no-grant", "true"},
		{"root", "useradm status --json", "built-in", NULL},
		{"root", "useradm status --recent", "built-in", NULL},
		{"root", "useradm status web", "no-grant", "useradm"},
		{"root", "useradm list", "no-grant", "useradm"},
		{"root", "apt install python3-yaml", "granted", NULL},
		{"root", "apt install python3", "no-grant", "python3"},
		{"postgres", "apt update", "target", NULL},
		{"root", "systemctl start python3-yaml", "no-grant", "python3-yaml"},
	};
	struct project web = web_with(RUN_GRANT("/usr/bin/deploy {staging|prod} [{int}]"),
				      RUN_GRANT("/bin/vacuumdb", .target = "postgres"));

	give(&web, RUN_GRANT("/usr/bin/fresh", .expires_at = NOW + 1));
	give(&web, RUN_GRANT("/usr/bin/stale", .expires_at = NOW));
	give(&web, APT_GRANT("python3-*"));
	give(&web, (struct grant){.kind = KIND_LOGIN, .value = "/usr/bin/id"});
	EACH(row, rows) {
		struct verdict verdict = ask_as(&web, row->target, row->line);

		expect_reason(verdict, row->reason, row->line);
		EXPECT_TEXT(verdict.argument, row->argument);
	}
	EXPECT_TEXT(joined(cx, ask(&web, "/bin/deploy prod").plan.argv, " "),
		    "/usr/bin/deploy prod");
}

static void the_strictest_of_overlapping_grants_wins(NO_STATE)
{
	const struct {
		struct grant first, second;
		const char *line;
	} rows[] = {
		{RUN_GRANT("/usr/bin/deploy {word}"), RUN_GRANT("/bin/deploy prod"), "deploy prod"},
		{APT_GRANT("j*"), APT_GRANT("jq"), "apt install jq"},
		{APT_GRANT("git"), APT_GRANT("jq"), "apt install jq git"},
		{RUN_GRANT("/usr/bin/apt install jq"), APT_GRANT("jq"), "apt install jq"},
	};

	EACH(row, rows) {
		for (int i = 0; i < AUTH_COUNT * AUTH_COUNT; i++) {
			struct project web = web_with(row->first, row->second);
			enum auth a = web.grants[0].auth = (enum auth)(i / AUTH_COUNT);
			enum auth b = web.grants[1].auth = (enum auth)(i % AUTH_COUNT);
			enum auth strictest = a > b ? a : b;
			struct verdict verdict = ask(&web, row->line);

			expect_reason(verdict,
				      strictest == AUTH_APPROVE ? "needs-approval" : "granted",
				      row->line);
			assert_int_equal(verdict.plan.auth, strictest);
			assert_int_equal(verdict.approvable, strictest == AUTH_APPROVE);
		}
	}
}

static void a_grant_that_does_not_apply_has_no_say(NO_STATE)
{
	const struct grant others[] = {
		RUN_GRANT("/usr/bin/deploy prod", .expires_at = NOW),
		RUN_GRANT("/usr/bin/deploy prod", .target = "postgres"),
		RUN_GRANT("/usr/bin/deploy test"),
	};

	EACH(other, others) {
		struct project web = web_with(*other, RUN_GRANT("/usr/bin/deploy {word}"));

		web.grants[0].auth = AUTH_APPROVE;
		web.grants[0].secrets = split("TOKEN=token");
		expect_reason(ask(&web, "deploy prod"), "granted", other->value);
		assert_int_equal(ask(&web, "deploy prod").plan.secrets.count, 0);
	}
}

static void a_guard_takes_no_secret_past_the_path_check_of_a_run_grant(NO_STATE)
{
	static const struct {
		const char *pattern;
		size_t secrets;
	} rows[] = {{"/usr/bin/journalctl -u web -g {text}", 1},
		    {"/usr/bin/journalctl -u web -g {path:/srv}", 0}};

	EACH(row, rows) {
		struct project web =
			web_with(RUN_GRANT(row->pattern, .secrets = split("TOKEN=token")),
				 (struct grant){.kind = KIND_SERVICE, .value = "web.service"});
		struct verdict verdict = ask(&web, "journalctl -u web -g /srv/link");

		expect_reason(verdict, "granted", row->pattern);
		assert_int_equal(verdict.plan.secrets.count, row->secrets);
	}
}

static void an_expired_package_grant_allows_nothing(NO_STATE)
{
	static const char *const lines[] = {"apt install jq", "apt update"};

	EACH(line, lines) {
		struct project web =
			web_with(APT_GRANT("jq", .expires_at = NOW + 1), RUN_GRANT("/usr/bin/id"));

		assert_int_equal(ask(&web, *line).outcome, OUTCOME_ALLOW);
		web.grants[0].expires_at = NOW;
		assert_int_equal(ask(&web, *line).outcome, OUTCOME_DENY);
	}
}

static void overlap_keeps_input_closed_and_paths_marked(NO_STATE)
{
	struct project web = web_with(RUN_GRANT("/usr/bin/load -i{text}", .takes_input = true),
				      RUN_GRANT("/usr/bin/load -i{path:/srv}"));
	struct plan both = ask(&web, "load -i/srv/a").plan;

	assert_true(ask(&web, "load -ia").plan.takes_input);
	assert_false(both.takes_input);
	EXPECT(both.paths.count == 1, "%zu paths", both.paths.count);
	EXPECT_TEXT(both.argv.items[both.paths.items->index] + both.paths.items->offset, "/srv/a");
}

static void only_a_covering_run_grant_passes_a_guard(NO_STATE)
{
	struct project web = web_with(RUN_GRANT("/usr/bin/apt-get clean"),
				      RUN_GRANT("/usr/bin/apt-get autoremove", .expires_at = NOW));
	static const char *const refused[] = {"apt-get clean -c x", "/bin/apt-get autoremove"};

	expect_reason(ask(&web, "apt-get clean"), "granted", "apt-get clean");
	EACH(line, refused) {
		expect_reason(ask(&web, *line), "guard", *line);
		assert_false(ask(&web, *line).approvable);
	}
	/* What an approval would run is the guard's line, not the caller's. */
	assert_true(words_have(ask(&web, "apt-get install nmap").plan.argv, "--no-remove"));
}

static void the_offered_grant_allows_the_command(NO_STATE)
{
	static const struct {
		const char *target, *line, *offer;
	} rows[] = {
		{"root", "id -u", "run '/usr/bin/id -u'"},
		{"root", "echo * 'a b' ''", "run '/usr/bin/echo \\* a\\ b {empty}'"},
		{"postgres", "id", "run /usr/bin/id --as postgres"},
		{"root", "apt install nmap=7.9 git nmap", "apt nmap git"},
		{"root", "systemctl stop db", "service db.service"},
	};

	EACH(row, rows) {
		struct project web = project_named("web", 70000);
		struct verdict verdict = ask_as(&web, row->target, row->line);
		struct remedy remedy = verdict.remedy;

		EXPECT_TEXT(verdict_allow_line(cx, "web", &verdict),
			    format(cx, "sudo useradm allow web %s", row->offer));
		for (size_t i = 0; i < remedy.values.count; i++)
			give(&web, (struct grant){.kind = remedy.kind,
						  .value = remedy.values.items[i],
						  .target = remedy.target});
		expect_reason(ask_as(&web, row->target, row->line), "granted", row->line);
	}
}

static const char *explanation(const char *line)
{
	struct project web = project_named("web", 70000);
	struct verdict verdict = ask(&web, line);
	struct words lines = {0};

	OK(verdict_explain(cx, &verdict, verdict_allow_line(cx, "web", &verdict), "7f3a9c01d2e4",
			   &lines));
	return joined(cx, lines, "|");
}

static void a_refusal_is_explained_in_printable_lines(NO_STATE)
{
	EXPECT_TEXT(explanation("apt install -y nmap"),
		    "useradm: web may not install 'nmap'. An owner can allow it:|"
		    "    once:    sudo useradm approve 7f3a9c01d2e4|"
		    "    always:  sudo useradm allow web apt nmap|"
		    "To wait for the answer: useradm status --wait");
	assert_true(is_printable(explanation("\x1b[2J a\nb")));
	assert_true(is_printable(explanation("apt install \x1b[2J")));
	for (int reason = 0; reason < REASON_COUNT; reason++)
		assert_non_null(reason_name((enum reason)reason));
}

static struct verdict enter(const struct project *project, const char *service, const char *caller,
			    size_t sessions)
{
	struct verdict verdict;

	OK(decide_entry(cx, project,
			&(struct entry){.service = service,
					.caller = caller,
					.open_sessions = sessions,
					.now = NOW},
			&verdict));
	return verdict;
}

static void entry_needs_an_owner_or_a_login_grant(NO_STATE)
{
	static const struct {
		const char *service, *caller;
		size_t sessions;
		const char *reason;
	} rows[] = {
		{"useradm", "root", 0, "owner"},   {"su", "alice", 0, "owner"},
		{"su-l", "alice", 0, "owner"},	   {"sudo", "alice", 0, "owner"},
		{"sudo-i", "alice", 0, "owner"},   {"runuser", "root", 0, "owner"},
		{"runuser-l", "root", 0, "owner"}, {"su", "bob", 0, "caller"},
		{"su", "alice2", 0, "caller"},	   {"su", "", 0, "caller"},
		{"sudo", "proj-api", 0, "caller"}, {"sshd", "", 0, "granted"},
		{"login", "root", 0, "no-grant"},  {"ssh", "", 0, "no-grant"},
		{"", "root", 0, "no-grant"},	   {"cron", "", 0, "no-grant"},
		{"atd", "", 0, "no-grant"},	   {"su", "alice", 1, "owner"},
		{"su", "alice", 2, "limit"},	   {"sshd", "", 2, "limit"},
		{"su", "bob", 2, "caller"},
	};
	struct project web =
		web_with((struct grant){.kind = KIND_LOGIN, .value = "sshd"}, APT_GRANT("atd"));

	give(&web, (struct grant){.kind = KIND_LOGIN, .value = "cron", .expires_at = NOW});
	expect_reason(enter(&web, "su", "alice", 1000), "owner", "no limit");
	web.limits.sessions = 2;
	EACH(row, rows)
		expect_reason(enter(&web, row->service, row->caller, row->sessions), row->reason,
			      format(cx, "%s by %s", row->service, row->caller));

	struct verdict verdict = enter(&web, "login", "", 0);

	EXPECT_TEXT(verdict_allow_line(cx, "web", &verdict), "sudo useradm allow web login login");
}

static void a_stopped_project_can_do_nothing(NO_STATE)
{
	static const struct {
		enum phase phase;
		bool enabled;
		int64_t expires_at;
		const char *reason;
	} rows[] = {
		{PHASE_READY, true, NOW + 1, NULL},   {PHASE_READY, true, NOW, "project-expired"},
		{PHASE_READY, false, 0, "disabled"},  {PHASE_CREATING, true, 0, "broken"},
		{PHASE_ARCHIVING, true, 0, "broken"}, {PHASE_PURGING, true, 0, "broken"},
	};
	struct project web = web_with(RUN_GRANT("/usr/bin/id"), APT_GRANT("jq"));

	EACH(row, rows) {
		web.phase = row->phase;
		web.enabled = row->enabled;
		web.expires_at = row->expires_at;
		expect_reason(ask(&web, "id"), row->reason ? row->reason : "granted", "id");
		expect_reason(ask(&web, "apt update"), row->reason ? row->reason : "granted",
			      "apt");
		expect_reason(enter(&web, "su", "root", 0), row->reason ? row->reason : "owner",
			      "su");
		assert_int_equal(ask(&web, "whoami").approvable, !row->reason);
	}
}

/* Sudo acts on this plan without the decider, so it must be the one that the decider would make. */
static void a_literal_grant_plans_what_the_whole_decision_would(NO_STATE)
{
	static const char *const values[] = {
		"/usr/bin/id -u",    "/bin/id  -u",	 "/usr/bin/id",	      "/usr/bin/id -g",
		"/usr/bin/id -u...", "/usr/bin/id [-u]", "/usr/bin/i\\d -u",  "/usr/bin/id {-u|-g}",
		"/usr/bin/id -u|-g", "/usr/bin/df -u",	 "/usr/bin/df {word}"};
	static const char *const lines[] = {"id",      "id -u",	   "id -u -u",	"id -u...",
					    "id [-u]", "id -u|-g", "id {-u|-g}"};
	const struct grant *terms[] = {
		&RUN_GRANT("", .rated = true),
		&RUN_GRANT("", .rated = true, .takes_input = true, .secrets = WORDS("A=a")),
		&RUN_GRANT("", .rated = true, .auth = AUTH_PASSWORD, .holes = WORDS("writable")),
		&RUN_GRANT("", .rated = true, .watched = WORDS("/etc/a")),
		&RUN_GRANT("", .rated = true, .target = "postgres"),
		&RUN_GRANT("", .rated = true, .expires_at = NOW),
		&RUN_GRANT(""),
	};
	size_t planned = 0;

	for (size_t i = 0; i < COUNT(values) * COUNT(values) * COUNT(terms); i++) {
		struct grant first = *terms[i % COUNT(terms)];
		struct grant second = *terms[0];

		first.value = values[i / COUNT(terms) % COUNT(values)];
		second.value = values[i / COUNT(terms) / COUNT(values)];

		struct project web = web_with(first, second);

		EACH(line, lines) {
			struct request request = {split(*line), "id", "/usr/bin/id", "root",
						  .now = NOW};
			struct verdict whole;
			struct plan plan;
			int is_planned = plan_by_literal(cx, &web, &request, &plan);

			OK(is_planned);
			if (!is_planned)
				continue;
			planned++;
			OK(decide_command(cx, &web, (struct guards){0}, &request, &whole));
			/* The plugin looks for stricter grants by itself. */
			EXPECT(verdict_allows(&whole) && !whole.plan.has_unrated_grant &&
				       (plan.auth == whole.plan.auth || first.auth > plan.auth) &&
				       plan.takes_input == whole.plan.takes_input &&
				       words_equal(plan.argv, whole.plan.argv) &&
				       words_equal(plan.secrets, whole.plan.secrets) &&
				       words_equal(plan.holes, whole.plan.holes) &&
				       words_equal(plan.watched, whole.plan.watched),
			       "%s, under %s and %s", *line, first.value, second.value);
		}
	}
	assert_true(planned > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(commands_get_their_reasons),
		TEST(the_strictest_of_overlapping_grants_wins),
		TEST(a_grant_that_does_not_apply_has_no_say),
		TEST(a_guard_takes_no_secret_past_the_path_check_of_a_run_grant),
		TEST(an_expired_package_grant_allows_nothing),
		TEST(overlap_keeps_input_closed_and_paths_marked),
		TEST(only_a_covering_run_grant_passes_a_guard),
		TEST(the_offered_grant_allows_the_command),
		TEST(a_refusal_is_explained_in_printable_lines),
		TEST(entry_needs_an_owner_or_a_login_grant),
		TEST(a_stopped_project_can_do_nothing),
		TEST(a_literal_grant_plans_what_the_whole_decision_would),
	};

	return RUN("decide", tests);
}
