#include "lib/host/port_holder.h"

#include <netinet/in.h>

#include "lib/base/locations.h"
#include "lib/host/links.h"
#include "lib/host/listeners.h"
#include "lib/host/localhost.h"
#include "lib/os/file.h"
#include "lib/os/member.h"

/* A grant covers both protocols, and a published port's socket has its project's uid. */
int port_is_another_projects(struct context *cx, uid_t uid, struct destination wanted)
{
	bool is_localhost = wanted.place == PLACE_LOCALHOST;
	struct listeners all = {0};
	struct links links;

	if (!is_localhost && wanted.place != PLACE_ADDRESS)
		return 0;
	if (!is_localhost && !is_loopback(wanted.address)) {
		TRY(links_read(cx, TUNNEL_DEVICE, &links));
		if (!ranges_have(links.addresses, wanted.address))
			return 0;
	}

	SCOPED_FD diag = listeners_open(cx);

	TRY(diag);

	int result = listeners_read(cx, diag, IPPROTO_TCP, &all);

	if (result == 0)
		result = listeners_read(cx, diag, IPPROTO_UDP, &all);
	/* A kernel may be built without the listing. */
	if (result < 0 && result != -ENOENT)
		return result;
	for (size_t i = 0; i < all.count; i++) {
		struct listener *listener = &all.items[i];

		if (listener->port != wanted.port || !id_is_projects(listener->uid) ||
		    id_belongs_to(listener->uid, uid))
			continue;
		if (is_localhost ? listeners_at_localhost((struct listeners){listener, 1},
							  AF_UNSPEC) != NULL
				 : listener_answers(listener, wanted.address))
			return 1;
	}
	return 0;
}

int port_publisher(struct context *cx, unsigned port, uid_t *out)
{
	struct listeners all = {0};
	SCOPED_FD diag = listeners_open(cx);

	*out = 0;
	TRY(diag);

	int result = listeners_read(cx, diag, IPPROTO_TCP, &all);
	const struct listener *holder = listeners_at_localhost(listeners_on(all, port), AF_UNSPEC);

	if (result < 0 || !holder)
		return result == -ENOENT ? 0 : result;

	const char *pin = format(cx, LOCALHOST_PIN, holder->uid);

	NEED(pin);
	if (access(pin, F_OK) == 0)
		*out = holder->uid;
	return 0;
}

int refuse_others_port(struct context *cx, const struct project *project, struct destination wanted,
		       struct verdict *out)
{
	const char *text = destination_text(cx, wanted);

	NEED(text);
	*out = (struct verdict){0};
	TRY(verdict_deny(cx, out, REASON_NO_GRANT,
			 "%s may not reach %s, which is another project's", project->name, text));
	if (project_is_private(project))
		return verdict_add(cx, out,
				   " on the machine; it can use that number on its own localhost");
	return verdict_add(cx, out,
			   "; to give it ports of its own, an owner can run 'sudo useradm set %s "
			   "localhost private'",
			   project->name);
}

int refuse_if_others_port(struct context *cx, const struct project *project,
			  struct destination wanted, struct verdict *out)
{
	int is_theirs = port_is_another_projects(cx, project->uid, wanted);

	if (is_theirs > 0)
		TRY(refuse_others_port(cx, project, wanted, out));
	return is_theirs;
}
