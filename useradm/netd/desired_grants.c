/* What a project's `net` and `api` grants add to the desired state. Every value has been parsed,
 * and is written out anew, so none of a user's text reaches nftables or an engine as it was typed.
 */
#include <arpa/inet.h>
#include <sodium.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/model/grant_value.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/desired_state.h"

struct caller {
	struct builder *builder;
	const struct project *project;
	const char *address;
	bool is_proxied; /* it has an allowlist, or connections from one */
};

static const char *address_text(struct context *cx, uint32_t number)
{
	uint32_t bytes = htonl(number);

	return range_address(cx, range_of(AF_INET, &bytes));
}

static const char *caller_address(struct context *cx, const struct project *project)
{
	return address_text(cx, FIRST_CALLER | tag_of(project->uid));
}

static int assign_sink(struct desired_state *out, const char *name, const char **sink)
{
	for (uint32_t i = 0; i < NAMED_SINK_COUNT; i++) {
		NEED(*sink = address_text(out->cx, sink_of(name, i)));

		const json_t *holder = json_object_get(out->sink_names, *sink);

		if (holder && same(json_string_value(holder), name))
			return 0;
		if (holder)
			continue;
		TRY(document_set(out->cx, out->sink_names, *sink, json_string(name)));
		TRY(words_add(out->cx, &out->sink_policy, format(out->cx, "held %s", *sink)));
		return words_add(out->cx, &out->sink_policy,
				 format(out->cx, "sink %s %s", name, *sink));
	}
	return fail(out->cx, ENOSPC, "more than %d names are granted with a port",
		    NAMED_SINK_COUNT);
}

/* `port` is -1 for a kind of line that has none. */
static int tell_sink(const struct caller *caller, const char *kind, const char *host, int port)
{
	struct desired_state *out = caller->builder->out;
	const char *line =
		port < 0 ? format(out->cx, "%s %s %s", kind, caller->address, host)
			 : format(out->cx, "%s %s %s:%d", kind, caller->address, host, port);

	return words_add(out->cx, &out->sink_policy, line);
}

static int add_policy(const struct caller *caller, const char *host, unsigned port,
		      const char *sign, const char *value)
{
	struct context *cx = caller->builder->cx;
	const char *key = format(cx, "%s:%u/%s%s", host, port, sign, caller->address);

	NEED(key);
	return words_add(cx, &caller->builder->out->proxy_policy,
			 format(cx, "%s %s", key, value ? value : key));
}

/* On other ports than the web's, only the address that was dialled can tell the name. */
static int add_name(const struct caller *caller, struct destination name, unsigned port)
{
	struct builder *builder = caller->builder;
	bool is_domain = name.place == PLACE_DOMAIN;
	struct words dialled = {0};
	const char *sink = NULL;

	TRY(add_policy(caller, name.host, port, is_domain ? "*" : "", NULL));
	if (is_web_port(port))
		return 0;
	if (is_domain)
		return add_element(builder, "sni_ports", "%u . %u", caller->project->uid, port);
	TRY(assign_sink(builder->out, name.host, &sink));
	TRY(words_add(builder->cx, &dialled, sink));
	TRY(listed_addresses(builder, name.host, &dialled));
	for (size_t i = 0; i < dialled.count; i++) {
		TRY(add_element(builder, "proxied_ports", "%u . %s . %u", caller->project->uid,
				dialled.items[i], port));
		TRY(add_policy(caller, dialled.items[i], port, "@", name.host));
	}
	return 0;
}

static int add_address(const struct caller *caller, const char *address, unsigned port)
{
	bool is_ipv6 = strchr(address, ':');
	uid_t uid = caller->project->uid;

	if (port)
		return add_element(caller->builder, is_ipv6 ? "ports6" : "ports4", "%u . %s . %u",
				   uid, address, port);
	return add_element(caller->builder, is_ipv6 ? "hosts6" : "hosts4", "%u . %s", uid, address);
}

static int add_destination(const struct caller *caller, struct destination granted)
{
	if (granted.place == PLACE_LOCALHOST) {
		TRY(add_address(caller, "127.0.0.1", granted.port));
		return add_address(caller, "::1", granted.port);
	}
	if (granted.place == PLACE_ADDRESS) {
		if (caller->is_proxied && granted.address.family == AF_INET &&
		    !is_loopback(granted.address)) {
			TRY(add_policy(caller, granted.host, granted.port, "=", NULL));
			TRY(tell_sink(caller, "address", granted.host, (int)granted.port));
		}
		if (caller->builder->out->has_vpn)
			TRY(add_bypass(caller->builder, granted));
		return add_address(caller, granted.host, granted.port);
	}
	if (!caller->is_proxied)
		return 0;
	TRY(tell_sink(caller, granted.place == PLACE_DOMAIN ? "domain" : "name", granted.host, -1));
	if (!granted.port)
		TRY(add_name(caller, granted, PORT_HTTP));
	return add_name(caller, granted, granted.port ? granted.port : PORT_HTTPS);
}

static int add_api(const struct caller *caller, const struct grant *grant)
{
	struct desired_state *out = caller->builder->out;
	struct context *cx = out->cx;
	const char *label = strchr(grant->secrets.items[0], '=');
	struct destination upstream;
	struct secret master;
	struct secret key;
	SCOPED_CONTEXT scratch = {0};

	TRY(destination_parse(cx, grant->hosts.items[0], &upstream));
	if (!label || !is_word(grant->header))
		return fail(cx, EBADMSG, "it is damaged");
	if (key_load(&scratch, &master) < 0 ||
	    unseal(&scratch, master, caller->project, label + 1, &key) < 0)
		return fail(cx, EBADMSG, "%s", scratch.error);
	TRY(check_api_key(cx, key));

	const char *entry = format(cx, "%s:%u/%s", upstream.host, upstream.port, caller->address);

	NEED(entry);
	TRY(words_add(cx, &out->api_policy, format(cx, "%s %s", entry, grant->header)));
	TRY(words_add(cx, &out->api_keys, format(cx, "%s %s", entry, key.bytes)));
	TRY(tell_sink(caller, "api", upstream.host, (int)upstream.port));
	return add_element(caller->builder, "api_users", "%u", caller->project->uid);
}

/* Returns 1 if there are any. One that cannot be built costs only itself. */
static int add_apis(const struct caller *caller)
{
	const struct project *project = caller->project;
	struct desired_state *out = caller->builder->out;
	size_t before = out->api_policy.count;

	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];

		if (grant->kind == KIND_API &&
		    !has_expired(grant->expires_at, caller->builder->now) &&
		    add_api(caller, grant) < 0)
			NEED(out->trouble = format(out->cx, "%s's api grant %s cannot work: %s",
						   project->name, grant->value, out->cx->error));
	}
	return out->api_policy.count > before;
}

static int by_uid(const void *a, const void *b)
{
	return (*(const uid_t *)a > *(const uid_t *)b) - (*(const uid_t *)a < *(const uid_t *)b);
}

static bool is_served(const struct desired_state *desired_state, uid_t uid)
{
	return desired_state->proxied_count &&
	       bsearch(&uid, desired_state->proxied, desired_state->proxied_count, sizeof(uid),
		       by_uid);
}

/* Projects come in the order of their uids. */
static int add_served(const struct caller *caller)
{
	struct desired_state *out = caller->builder->out;

	NEED(out->proxied = grow(out->cx, out->proxied, out->proxied_count, sizeof(uid_t)));
	out->proxied[out->proxied_count++] = caller->project->uid;
	out->needs_proxy = true;
	return words_add(out->cx, &out->proxy_policy,
			 format(out->cx, "%s %s", caller->address, caller->project->name));
}

int is_widened(struct builder *builder, const struct project *project)
{
	if (!is_served(builder->earlier, project->uid) ||
	    (!is_internet_mode(project->network) && project->network != NETWORK_OPEN))
		return 0;

	const char *address = caller_address(builder->cx, project);

	NEED(address);

	const char *entry = format(builder->cx, "%s %s", address, project->name);

	NEED(entry);
	return lines_have(builder->earlier->proxy_policy, entry) &&
	       !lines_have(builder->machine->drained, address);
}

int add_grants(struct builder *builder, const struct project *project)
{
	bool has_allowlist = project->network == NETWORK_ALLOWLIST;
	int has_widened = is_widened(builder, project);
	bool is_proxied = has_allowlist || has_widened > 0;

	TRY(has_widened);
	if (!is_proxied && project->grant_count == 0 && !builder->out->has_vpn)
		return 0;

	struct caller caller = {builder, project, caller_address(builder->cx, project), is_proxied};
	struct destinations granted = {0};

	NEED(caller.address);
	if (has_widened) {
		TRY(words_add(builder->cx, &builder->out->widened, caller.address));
		TRY(words_add(builder->cx, &builder->out->proxy_policy,
			      format(builder->cx, WIDENED_ENTRY, caller.address)));
	}
	if (destinations_granted(builder->cx, project, builder->now, &granted) < 0) {
		NEED(builder->out->trouble =
			     format(builder->cx, "%s, so none of its net grants holds",
				    builder->cx->error));
		granted.count = 0;
	}
	for (size_t i = 0; i < granted.count; i++)
		TRY(add_destination(&caller, granted.items[i]));

	int has_api = add_apis(&caller);

	TRY(has_api);
	if (has_allowlist)
		TRY(add_element(builder, "proxied", "%u", project->uid));
	else if (builder->out->has_vpn)
		TRY(add_element(builder, "tunnelled_dns", "%u", project->uid));
	if (is_proxied)
		TRY(add_served(&caller));
	if (has_allowlist || builder->out->has_vpn)
		TRY(add_element(builder, "zones", "%u : %u", project->uid,
				project->uid % LAST_ZONE + 1));
	if (!is_proxied && !has_api)
		return 0;
	TRY(add_element(builder, "identities", "%u . %s", project->uid, caller.address));
	return add_element(builder, "callers", "%u : %s", project->uid, caller.address);
}
