/* useradm net upstream */
#include <ctype.h>

#include "lib/base/text.h"
#include "useradm/cli/input.h"
#include "useradm/cli/output.h"
#include "useradm/key/key.h"
#include "useradm/net/net.h"
#include "useradm/net/upstream.h"
#include "useradm/util/chroot.h"

enum { MAX_LOGIN = KIB };

/* USER:PASSWORD, or each on a line. Nothing at all means that the proxy wants none. */
static int read_login(struct context *cx, struct secret *out)
{
	TRY(input_read_secret(cx,
			      "USER:PASSWORD for the proxy (not shown; empty for none): ", out));
	if (strlen(out->bytes) != out->length)
		return fail(cx, EINVAL,
			    "the credentials hold NUL bytes, as UTF-16 does; save them as UTF-8");
	out->bytes += strspn(out->bytes, "\r\n");
	out->length = strlen(out->bytes);
	while (out->length && strchr("\r\n", out->bytes[out->length - 1]))
		out->bytes[--out->length] = '\0';

	char *user_end = out->bytes + strcspn(out->bytes, ":\r\n");

	if (starts_with(user_end, "\r\n"))
		memmove(user_end, user_end + 1, strlen(user_end));
	if (*user_end == '\n')
		*user_end = ':';
	out->length = strlen(out->bytes);
	if (out->length && (*user_end != ':' || user_end == out->bytes ||
			    strpbrk(out->bytes, "\r\n") || out->length > MAX_LOGIN))
		return fail(cx, EINVAL,
			    "the credentials are one line, USER:PASSWORD, of up to %d bytes",
			    MAX_LOGIN);
	return 0;
}

/* cmd.exe's `echo USER:PASSWORD > FILE` leaves one at the end, but a password may have it too. */
static bool has_outer_blank(struct secret login)
{
	return login.length && (isblank((unsigned char)login.bytes[0]) ||
				isblank((unsigned char)login.bytes[login.length - 1]));
}

static int save(struct invocation *in, struct upstream upstream, struct secret login,
		struct state *out)
{
	SCOPED_CHANGE change = NO_CHANGE;
	struct netd_answer answer = {0};
	struct secret key;

	TRY(change_begin(in, NULL, &change));
	*out = change.state;
	if (!upstream.url && !change.state.upstream.url)
		return 0;
	if (login.length) {
		TRY(key_obtain(&change, &key));
		TRY(upstream_seal(in->cx, key, login, &upstream));
	}
	change.state.upstream = upstream;
	TRY(state_save(in->cx, &change.state));
	*out = change.state;
	for (size_t i = 0; i < out->count; i++)
		change_log(&change, &out->projects[i]);
	change_end(&change);

	/* A netd that starts later reads the state then. */
	int result = is_chrooted() ? 0 : netd_ask(in->cx, NETD_SYNC, &answer);

	if ((result < 0 && result != -ECONNREFUSED) || answer.failure)
		return fail(in->cx, ENETDOWN, "saved, but not in force: %s",
			    answer.failure ? answer.failure : in->cx->error);
	if (answer.trouble)
		warn("%s", answer.trouble);
	return 0;
}

static void warn_of_limits(const struct state *state)
{
	const char *direct = NULL;

	for (size_t i = 0; i < state->count && !direct; i++)
		if (is_internet_mode(state->projects[i].network))
			direct = state->projects[i].name;
	if (direct)
		warn("a project whose network is 'internet' or 'learn' connects directly, not "
		     "through the proxy. To change that: sudo useradm set %s network allowlist",
		     direct);
	if (state->vpn)
		warn("under the VPN, the proxy is reached through the tunnel or not at all");
}

static int net_upstream(struct invocation *in)
{
	const char *problem = NULL;
	struct secret login = {0};
	struct upstream upstream;
	struct state state;

	/* A word too many is likely the password, so it is not repeated here. */
	if (in->operands.count != 2)
		return fail_usage(in->cx, "usage: useradm net upstream URL|none; credentials come "
					  "on standard input, as USER:PASSWORD");
	TRY(upstream_choose(in->cx, operand(in, 1), &upstream));
	/* Before the lock is taken, as someone may be typing it. */
	if (upstream.url)
		TRY(read_login(in->cx, &login));
	TRY(save(in, upstream, login, &state));
	if (!is_chrooted())
		TRY(upstream_probe(in->cx, &state.upstream, &problem));
	if (has_option(in, OPTION_JSON))
		TRY(say_json(in->cx,
			     json_pack("{ss? sb ss?}", "upstream", upstream.url, "credentials",
				       login.length > 0, "problem", problem)));
	else if (upstream.url)
		say("Allowlists and API grants go through %s, %s credentials.", upstream.url,
		    login.length ? "with sealed" : "without");
	else
		say("There is no upstream proxy; allowlists and API grants connect directly.");
	if (problem)
		warn("saved, but %s", problem);
	if (problem && has_outer_blank(login))
		warn("the credentials begin or end with a blank, which is kept as part of them");
	if (upstream.url)
		warn_of_limits(&state);
	return 0;
}

/* This action changes the state, so it stands above the others, which changes rely on. */
int verb_net(struct invocation *in)
{
	return same(operand(in, 0), "upstream") ? net_upstream(in) : net_run_action(in);
}
