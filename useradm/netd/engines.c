#include "useradm/netd/engines.h"

#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/host/netd.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/endpoint_socket.h"
#include "useradm/netd/health.h"

enum { START_TIMEOUT = 20, MAX_AUTHORITIES = 64 * MIB };
/* Among the descriptors that HAProxy is passed. The files in packaging/net have their numbers. */
enum { PAIRS_PLACE = 1, LISTENER_PLACE = 5 };

/* Outside RUN_DIR, which only root may enter. forwarder.conf and the unit name it too. */
#define FORWARDER_DIR "/run/useradm-dns"
#define NETD_SINK_FILE LIBEXEC_DIR "/netd-sink"
#define HAPROXY "/usr/sbin/haproxy", "-db", "-f", "common.cfg"

struct setup {
	struct context *cx;
	struct engine_users users;
	const struct desired_state *desired_state;
	const struct desired_state *earlier;
	const char *address;	 /* where the engines listen */
	struct engine *draining; /* MOST_DRAINING of them */
};

static bool has_ipv6_loopback(struct context *cx)
{
	struct content addresses;

	return file_read_at(cx, AT_FDCWD, "/proc/net/if_inet6", MIB, &addresses) == 0 &&
	       strstr(addresses.bytes, "00000000000000000000000000000001 ");
}

static int send_policy(struct context *cx, const struct engine *engine, struct words lines)
{
	const char *text = joined(cx, lines, "\n");
	struct content answer;

	NEED(text);

	SCOPED_FD fd = socket_connect(cx, engine->control, START_TIMEOUT);

	TRY(fd);
	TRY(socket_exchange(cx, fd, content_of(text), &answer));
	return answer.length ? 0 : fail(cx, EIO, "the sink gave no answer");
}

static int run_sink(const struct setup *setup, struct engine *engine)
{
	struct words policy = setup->desired_state->sink_policy;
	const char *port = format(setup->cx, "%d", setup->desired_state->slot->sink_port);
	const char *ipv6 = has_ipv6_loopback(setup->cx) ? "::1" : NULL;

	NEED(port);
	TRY(engine_ensure(setup->cx, engine,
			  &(struct recipe){WORDS(NETD_SINK_FILE, setup->address, port, ipv6), "",
					   ipv6 ? ipv6 : "", setup->users.net,
					   .binds_low_ports = true}));
	if (digest_update(&engine->entries, policy) && send_policy(setup->cx, engine, policy) < 0)
		return engine_blame(setup->cx, engine);
	engine->has_started = true;
	return 0;
}

/* dnsmasq takes a link by its name alone, and does not start if there is no such link. */
static void add_server(struct text *settings, const char *resolver)
{
	int length = (int)strcspn(resolver, "%");
	const char *link = resolver[length] ? resolver + length + 1 : NULL;
	char name[IF_NAMESIZE];
	int64_t index = 0;

	if (link && !parse_number(link, &index))
		index = if_nametoindex(link);
	if (!link || !strchr(resolver, ':'))
		text_format(settings, "server=%.*s\n", length, resolver);
	else if (if_indextoname((unsigned)index, name) && is_word(name))
		text_format(settings, "server=%.*s%%%s\n", length, resolver, name);
}

static int write_servers(struct context *cx, const char *servers)
{
	SCOPED_FD directory = directory_ensure(cx, AT_FDCWD, FORWARDER_DIR, 0755);

	TRY(directory);
	return file_replace(cx, FORWARDER_DIR "/servers", content_of(servers),
			    (struct access){.mode = 0644});
}

static int start_forwarder(const struct setup *setup, struct engine *engine)
{
	const struct recipe recipe = {
		.argv = WORDS("/usr/sbin/dnsmasq", "--keep-in-foreground", "--pid-file",
			      "--log-facility=-", "--conf-file=forwarder.conf", "--conf-file=-"),
		.input = format(setup->cx, "listen-address=%s\n", setup->address),
		.stamp = "",
		.user = setup->users.net,
		.binds_low_ports = true,
	};

	return engine_ensure(setup->cx, engine, &recipe);
}

/* On a signal it reads its servers and /etc/hosts again, and drops no question meanwhile. */
static int run_forwarder(const struct setup *setup, struct engine *engine)
{
	int64_t deadline = clock_milliseconds() + (int64_t)START_TIMEOUT * 1000;
	struct words resolvers = setup->desired_state->resolvers;
	struct text settings = {.cx = setup->cx};

	for (size_t i = 0; i < resolvers.count; i++)
		add_server(&settings, resolvers.items[i]);

	const char *servers = text_end(&settings);
	const char *hosts = files_stamp(setup->cx, WORDS(HOSTS_FILE));

	NEED(servers && hosts);

	bool has_changed = digest_update(&engine->files, WORDS(servers, hosts));

	if (has_changed || !engine->pid)
		TRY(write_servers(setup->cx, servers));

	int is_new = start_forwarder(setup, engine);

	TRY(is_new);
	if (has_changed && !is_new && kill(engine->pid, SIGHUP) < 0)
		return fail_errno(setup->cx, "cannot signal the forwarder");
	while (engine->pid && !engine->has_started && clock_milliseconds() < deadline &&
	       poll(&(struct pollfd){engine->output, POLLIN, 0}, 1, 1000) >= 0) {
		engine_read_start(engine);
		engine_check(engine);
	}
	return engine->pid && engine->has_started ? 0 : engine_blame(setup->cx, engine);
}

/* Returns 1 if the digest was that of other entries. */
static int note_entries(const struct setup *setup, struct digest *digest, struct words policy,
			struct words keys)
{
	struct words all = {0};

	TRY(words_extend(setup->cx, &all, policy));
	TRY(words_extend(setup->cx, &all, keys));
	TRY(words_extend(setup->cx, &all, setup->desired_state->upstream.entries));
	TRY(words_extend(setup->cx, &all, setup->desired_state->private));
	return digest_update(digest, all);
}

/* An instance whose maps could not be brought up to date must not go on with the old ones. */
static int fill(const struct setup *setup, struct engine *engine, struct words policy,
		struct words keys)
{
	struct words upstream = setup->desired_state->upstream.entries;
	struct words private = setup->desired_state->private;
	struct context *cx = setup->cx;
	int has_changed = note_entries(setup, &engine->entries, policy, keys);

	if (has_changed <= 0)
		return has_changed;
	if ((upstream.count && haproxy_fill(cx, engine, "upstream", upstream) < 0) ||
	    (keys.count && haproxy_fill(cx, engine, "keys", keys) < 0) ||
	    haproxy_fill(cx, engine, "private", private) < 0 ||
	    haproxy_fill(cx, engine, "policy", policy) < 0 || haproxy_cut(cx, engine, policy) < 0)
		return engine_blame(cx, engine);
	engine->has_started = true;
	return 0;
}

/* On the way to a company proxy, HAProxy calls itself over two socket pairs. */
static int start_with_upstream(struct context *cx, struct engine *engine, struct recipe recipe)
{
	int *ends = recipe.passed + PAIRS_PLACE;
	int result =
		socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ||
				socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends + 2) < 0
			? fail_errno(cx, "cannot make a socket pair")
			: engine_ensure(cx, engine, &recipe);

	for (size_t i = PAIRS_PLACE; i < LISTENER_PLACE && recipe.passed[i]; i++)
		close_fd(&recipe.passed[i]);
	return result;
}

/* It starts anew when the upstream proxy changes, which ends the connections through the old one.
 * With 0 for a listener, it binds its own ports. */
static int run_haproxy(const struct setup *setup, struct engine *engine, const char *file,
		       struct account user, int listener)
{
	const char *upstream = setup->desired_state->upstream.url;
	const char *services = format(setup->cx, "SERVICES=%s", setup->address);

	NEED(services);

	struct recipe recipe = {
		.argv = WORDS(HAPROXY, "-f", file),
		.input = "",
		.stamp = format(setup->cx, "%s %s", services, upstream ? upstream : ""),
		.user = user,
		.binds_low_ports = !listener,
		.passed = {[LISTENER_PLACE] = listener},
		.environment = WORDS("PATH=" SECURE_PATH, services),
	};

	if (!upstream)
		return engine_ensure(setup->cx, engine, &recipe);
	recipe.argv = WORDS(HAPROXY, "-f", "upstream.cfg", "-f", file);
	recipe.environment = WORDS("PATH=" SECURE_PATH, services, "UPSTREAM=1");
	return start_with_upstream(setup->cx, engine, recipe);
}

/* A new grant only adds a few entries to what may be a large map. Returns 1 if that was all. */
static int extend_policy(const struct setup *setup, struct engine *engine)
{
	struct words wanted = setup->desired_state->proxy_policy;
	struct words before = setup->earlier->proxy_policy;
	struct digest held = engine->entries;
	struct words added = {0};

	if (wanted.count <= before.count)
		return 0;
	TRY(lines_missing(setup->cx, wanted, before, &added));
	if (before.count + added.count != wanted.count)
		return 0;

	/* With the other maps as they should be now, so a change in those is seen too. */
	int holds_other = note_entries(setup, &held, before, (struct words){0});

	TRY(holds_other);

	int is_done = holds_other ? 0 : haproxy_add(setup->cx, engine, "policy", added);

	if (is_done < 0)
		return engine_blame(setup->cx, engine);
	if (is_done)
		TRY(note_entries(setup, &engine->entries, wanted, (struct words){0}));
	return is_done;
}

static int run_proxy(const struct setup *setup, struct engine *engine)
{
	TRY(run_haproxy(setup, engine, "proxy.cfg", setup->users.net, 0));

	int extended = extend_policy(setup, engine);

	if (extended)
		return extended < 0 ? extended : 0;
	return fill(setup, engine, setup->desired_state->proxy_policy, (struct words){0});
}

static int fill_endpoint(const struct setup *setup, struct engine *engine)
{
	struct words policy = {0};

	/* A new endpoint holds its first requests back until it finds this; see api.lua. */
	TRY(words_extend(setup->cx, &policy, setup->desired_state->api_policy));
	TRY(words_add(setup->cx, &policy, "ready 1"));
	words_sort(policy);
	return fill(setup, engine, policy, setup->desired_state->api_keys);
}

/* Moves the endpoint to a place among the draining ones. If none is free, the oldest ends.
 * Returns NULL if it had to be stopped instead. */
static struct engine *retire(struct engine *engine, struct engine *draining)
{
	static char controls[MOST_DRAINING][sizeof(NETD_DIR "/api-0.sock")];
	static uint64_t turns[MOST_DRAINING];
	static uint64_t last_turn;
	size_t place = 0;

	for (size_t i = 0; i < MOST_DRAINING && draining[place].pid; i++)
		if (!draining[i].pid || turns[i] < turns[place])
			place = i;
	engine_stop(&draining[place]);
	(void)snprintf(controls[place], sizeof(controls[place]), NETD_DIR "/api-%c.sock",
		       DIGITS[place]);
	if (rename(engine->control, controls[place]) < 0) {
		engine_stop(engine);
		return NULL;
	}
	turns[place] = ++last_turn;
	draining[place] = *engine;
	draining[place].control = controls[place];
	engine->pid = 0;
	return &draining[place];
}

/* HAProxy reads the authorities only as it starts. So when they change, a new endpoint takes
 * over from the old one, which then finishes its connections. It obeys the grants until it has. */
static int run_api(const struct setup *setup, struct engine *engine)
{
	struct engine *draining = setup->draining;
	struct content authorities = content_of("");
	struct engine *retired = NULL;
	struct context *cx = setup->cx;

	/* If it cannot be read, HAProxy says so. */
	(void)!file_read_at(cx, AT_FDCWD, AUTHORITIES_FILE, MAX_AUTHORITIES, &authorities);

	int listener = endpoint_socket_get(cx, setup->address);

	if (listener >= 0 && digest_update(&engine->files, WORDS(authorities.bytes)) && engine->pid)
		retired = retire(engine, draining);

	int result = listener < 0
			     ? listener
			     : run_haproxy(setup, engine, "api.cfg", setup->users.api, listener);

	if (result >= 0)
		result = fill_endpoint(setup, engine);

	const char *failure = format(cx, "%s", cx->error);

	if (retired && haproxy_close_endpoint(cx, retired) < 0)
		engine_stop(retired);
	for (size_t i = 0; i < MOST_DRAINING; i++)
		if (draining[i].pid &&
		    (memcmp(&draining[i].recipe, &engine->recipe, sizeof(engine->recipe)) != 0 ||
		     fill_endpoint(setup, &draining[i]) < 0))
			engine_stop(&draining[i]);
	NEED(failure);
	return result < 0 ? fail(cx, EIO, "%s", failure) : 0;
}

void engines_tick(struct engine engines[ENGINE_SLOTS], const struct slot *slot)
{
	health_tick(&engines[ENGINE_SINK], slot->services, slot->sink_port);
	health_tick(&engines[ENGINE_FORWARDER], slot->services, FORWARDER_PORT);
	health_tick(&engines[ENGINE_PROXY], NULL, 0);
	health_tick(&engines[ENGINE_API], NULL, 0);
	for (size_t i = ENGINE_COUNT; i < ENGINE_SLOTS; i++) {
		SCOPED_CONTEXT cx = {0};
		struct words callers = {0};

		if (engines[i].pid &&
		    (haproxy_callers(&cx, &engines[i], &callers) < 0 || callers.count == 0))
			engine_stop(&engines[i]);
	}
}

int engines_apply(struct context *cx, struct engine engines[ENGINE_SLOTS],
		  struct parser_process *parser, struct engine_users users,
		  const struct desired_state *earlier, const struct desired_state *desired_state)
{
	const struct setup setup = {cx,
				    users,
				    desired_state,
				    earlier,
				    desired_state->slot->services,
				    engines + ENGINE_COUNT};
	bool has_api = desired_state->api_policy.count > 0;
	const struct {
		bool is_needed;
		int (*run)(const struct setup *setup, struct engine *engine);
	} needs[] = {
		[ENGINE_SINK] = {desired_state->needs_proxy || has_api, run_sink},
		[ENGINE_FORWARDER] = {desired_state->needs_proxy || has_api ||
					      desired_state->has_vpn,
				      run_forwarder},
		[ENGINE_PROXY] = {desired_state->needs_proxy, run_proxy},
		[ENGINE_API] = {has_api, run_api},
	};
	const char *failure = NULL;

	for (size_t i = 0; i < COUNT(needs); i++) {
		int result = needs[i].is_needed ? needs[i].run(&setup, &engines[i]) : 0;

		if (!needs[i].is_needed || result < 0)
			engine_stop(&engines[i]);
		if (result < 0 && !failure)
			failure = format(cx, "%s", cx->error);
		/* At once, as a look-up must reach the parser before the packet that follows it. */
		parser_attach(parser);
	}
	for (size_t i = 0; i < MOST_DRAINING && !has_api; i++)
		engine_stop(&setup.draining[i]);
	if (!engines[ENGINE_API].pid)
		endpoint_socket_close();
	return failure ? fail(cx, EIO, "%s", failure) : 0;
}
