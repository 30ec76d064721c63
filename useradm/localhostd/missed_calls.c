#include "useradm/localhostd/missed_calls.h"

#include <netinet/in.h>

#include "lib/host/listeners.h"
#include "lib/host/port_holder.h"
#include "lib/os/file.h"
#include "lib/os/member.h"
#include "lib/policy/decide_net.h"
#include "lib/store/log.h"
#include "lib/store/state.h"

enum { PORTS_IN_TURN = 1024 };

static int log_call(struct context *cx, uid_t uid, unsigned port)
{
	const char *text = format(cx, "localhost:%u", port);
	struct verdict verdict = {0};
	struct destination wanted;
	struct policy policy;

	NEED(text);
	TRY(destination_parse(cx, text, &wanted));
	TRY(policy_load(cx, (struct lookup){.uid = uid}, &policy));

	int is_theirs = refuse_if_others_port(cx, &policy.project, wanted, &verdict);

	TRY(is_theirs ? is_theirs : refuse_destination(cx, &policy.project, wanted, &verdict));
	return log_write(cx, &(struct record){.uid = uid,
					      .project = policy.project.name,
					      .event = "net",
					      .reason = reason_name(verdict.reason),
					      .detail = verdict.detail,
					      .destination = text,
					      .allow_line = verdict_allow_line(
						      cx, policy.project.name, &verdict)});
}

int missed_calls_log(uid_t uid, int reports, int most)
{
	SCOPED_CONTEXT cx = {0};
	uint16_t ports[PORTS_IN_TURN];
	ssize_t got = read(reports, ports, sizeof(ports));
	SCOPED_FD diag = listeners_open(&cx);
	struct listeners machine = {0};
	int count = 0;

	if (got < 0 || diag < 0 || listeners_read(&cx, diag, IPPROTO_TCP, &machine) < 0)
		return 0;
	for (size_t i = 0; i < (size_t)got / sizeof(*ports) && count < most; i++) {
		const struct listener *holder =
			listeners_at_localhost(listeners_on(machine, ports[i]), AF_UNSPEC);

		/* A project that waits for its own server did not mean another's. */
		if (holder && !id_is_projects(holder->uid)) {
			(void)!log_call(&cx, uid, ports[i]);
			count++;
		}
	}
	return count;
}
