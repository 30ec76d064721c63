/* What netd has told the sink. desired_state.h describes the lines. */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/syntax/destination.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/sink/sink.h"

enum { MAX_LINE = NS_MAXDNAME + 64 };

struct sink_policy {
	struct context cx;
	struct words lines;
	struct ranges private;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sink_policy current;

static int read_policy(struct sink_policy *policy, const char *text)
{
	static const char private[] = "private ";

	TRY(words_split(&policy->cx, text, "\n", &policy->lines));
	for (size_t i = 0; i < policy->lines.count; i++) {
		struct range range;

		if (starts_with(policy->lines.items[i], private) &&
		    range_parse(policy->lines.items[i] + strlen(private), &range))
			TRY(ranges_add(&policy->cx, &policy->private, range));
	}
	return 0;
}

int policy_replace(struct context *cx, const char *text)
{
	struct sink_policy next = {0};

	if (read_policy(&next, text) < 0) {
		context_free(&next.cx);
		return fail_memory(cx);
	}
	(void)pthread_mutex_lock(&lock);
	context_free(&current.cx);
	current = next;
	(void)pthread_mutex_unlock(&lock);
	return 0;
}

static int by_line(const void *key, const void *line)
{
	return strcmp(key, *(const char *const *)line);
}

static int by_start(const void *key, const void *line)
{
	return strncmp(key, *(const char *const *)line, strlen(key));
}

/* With the lock held. */
static const char *find(const char *key, int (*compare)(const void *, const void *))
{
	const char *const *found = NULL;

	if (current.lines.count)
		found = bsearch(key, current.lines.items, current.lines.count, sizeof(*found),
				compare);
	return found ? *found : NULL;
}

static bool has(const char *kind, const char *caller, const char *value)
{
	char line[MAX_LINE];

	(void)snprintf(line, sizeof(line), "%s %s %s", kind, caller, value);
	(void)pthread_mutex_lock(&lock);

	bool is_found = find(line, by_line) != NULL;

	(void)pthread_mutex_unlock(&lock);
	return is_found;
}

/* With the lock held. An address that a granted name holds would lead to that host. */
static struct in_addr free_sink(const char *name)
{
	for (uint32_t step = 0; *name && step < NAMED_SINK_COUNT; step++) {
		struct in_addr address = {htonl(sink_of(name, step))};
		char text[INET_ADDRSTRLEN] = "";
		char line[MAX_LINE];

		(void)inet_ntop(AF_INET, &address, text, sizeof(text));
		(void)snprintf(line, sizeof(line), "held %s", text);
		if (!find(line, by_line))
			return address;
	}
	return (struct in_addr){htonl(NAMELESS_SINK)};
}

bool policy_sink(const char *name, struct in_addr *out)
{
	char key[MAX_LINE];

	(void)snprintf(key, sizeof(key), "sink %s ", name);
	(void)pthread_mutex_lock(&lock);

	const char *line = find(key, by_start);
	bool is_held = line && inet_pton(AF_INET, line + strlen(key), out) == 1;

	if (!is_held)
		*out = free_sink(name);
	(void)pthread_mutex_unlock(&lock);
	return is_held;
}

/* NAME, of _SERVICE._PROTOCOL.NAME. Any label at all would carry a message to the name's server. */
static const char *without_service(const char *name)
{
	static const char services[] =
		"_mongodb _postgresql _mysql _mysqlx _redis _amqp _amqps _nats _etcd-client "
		"_etcd-client-ssl _http _https _grpclb _ldap _ldaps _kerberos _kpasswd _imap "
		"_imaps _submission _submissions _sip _sips _stun _turn _turns _xmpp-client "
		"_xmpps-client _matrix _matrix-fed _caldavs _carddavs _git _ssh _minecraft";
	const char *rest = strchr(name, '.');
	char service[NS_MAXLABEL + 1];

	if (!rest || !(starts_with(rest, "._tcp.") || starts_with(rest, "._udp.")))
		return name;
	(void)snprintf(service, sizeof(service), "%.*s", (int)(rest - name), name);
	return is_listed(services, service) ? rest + strlen("._tcp.") : name;
}

bool policy_lets_ask(const char *caller, const struct question *question)
{
	const char *name = question->name;

	if (!is_forwarded_type(question->type))
		return false;
	if (has("name", caller, name) ||
	    (question->type == ns_t_srv && has("name", caller, without_service(name))))
		return true;
	for (int depth = 0; depth < WILDCARD_DEPTH && (name = strchr(name, '.')); depth++)
		if (has("domain", caller, ++name))
			return true;
	return false;
}

bool policy_lets_call(const char *caller, const char *name, struct in_addr address, uint16_t port)
{
	char host[INET_ADDRSTRLEN] = "";
	char one_port[MAX_LINE];
	char all_ports[MAX_LINE];
	char api[MAX_LINE];

	(void)pthread_mutex_lock(&lock);

	bool is_private = ranges_have(current.private, range_of(AF_INET, &address));

	(void)pthread_mutex_unlock(&lock);
	if (!is_private)
		return true;
	(void)inet_ntop(AF_INET, &address, host, sizeof(host));
	(void)snprintf(one_port, sizeof(one_port), "%s:%u", host, port);
	(void)snprintf(all_ports, sizeof(all_ports), "%s:0", host);
	(void)snprintf(api, sizeof(api), "%s:%u", name, port);
	return has("address", caller, one_port) || has("address", caller, all_ports) ||
	       has("api", caller, api);
}
