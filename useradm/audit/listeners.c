/* The machine's listening sockets, less those that come and go in ordinary use. */
#include <netinet/tcp.h>
#include <stdlib.h>

#include "lib/os/file.h"
#include "lib/os/member.h"
#include "useradm/audit/audit.h"
#include "useradm/netd/addresses.h"

enum { LOCAL_FIELD = 1, STATE_FIELD = 3, UID_FIELD = 7, WORD_DIGITS = 8, HEX = 16 };

/* The kernel prints an address as 32-bit words in the machine's byte order, and then the port. */
static struct port_probe parse_place(const char *text)
{
	uint32_t words[4] = {0};
	size_t count = strcspn(text, ":") / WORD_DIGITS;

	for (size_t i = 0; i < count && i < COUNT(words); i++) {
		char digits[WORD_DIGITS + 1] = "";

		memcpy(digits, text + i * WORD_DIGITS, WORD_DIGITS);
		words[i] = (uint32_t)strtoul(digits, NULL, HEX);
	}
	text = strchrnul(text, ':');
	return (struct port_probe){.address = range_of(count == 1 ? AF_INET : AF_INET6, words),
				   .port = (unsigned)strtoul(text + (*text != '\0'), NULL, HEX)};
}

/* A datagram socket on a port that the kernel chose is a client's. A project's own localhost ports
 * are its own affair, and netd's engines follow from the grants. */
static bool is_routine(const struct port_probe *place, uid_t uid, unsigned first_chosen_port)
{
	return (place->protocol == PORT_PROBE_UDP && place->port >= first_chosen_port) ||
	       (is_loopback(place->address) && id_is_projects(uid)) ||
	       is_within(SERVICE_RANGE, place->address);
}

static int add_line(struct context *cx, const char *line, enum protocol protocol,
		    unsigned first_chosen_port, struct words *out)
{
	struct words fields = {0};
	int64_t uid = 0;

	TRY(words_split(cx, line, " ", &fields));
	if (fields.count <= UID_FIELD || !parse_number(fields.items[UID_FIELD], &uid) ||
	    strtol(fields.items[STATE_FIELD], NULL, HEX) !=
		    (protocol == PORT_PROBE_TCP ? TCP_LISTEN : TCP_CLOSE))
		return 0;

	struct port_probe place = parse_place(fields.items[LOCAL_FIELD]);

	place.protocol = protocol;
	if (is_routine(&place, (uid_t)uid, first_chosen_port))
		return 0;
	return words_add(cx, out,
			 format(cx, "%s, uid %u", port_probe_text(cx, &place), (uid_t)uid));
}

int listeners_list(struct context *cx, struct words *out)
{
	static const char *const files[] = {"/proc/net/tcp", "/proc/net/tcp6", "/proc/net/udp",
					    "/proc/net/udp6"};
	struct content content;

	TRY(file_read_at(cx, AT_FDCWD, "/proc/sys/net/ipv4/ip_local_port_range", KIB, &content));

	unsigned first_chosen_port = (unsigned)strtoul(content.bytes, NULL, 10);

	for (size_t i = 0; i < COUNT(files); i++) {
		int result = file_read_at(cx, AT_FDCWD, files[i], (size_t)256 * MIB, &content);

		if (result == -ENOENT && ends_with(files[i], "6"))
			continue;
		TRY(result);
		for (const char *line; (line = strsep(&content.bytes, "\n"));)
			TRY(add_line(cx, line,
				     strstr(files[i], "tcp") ? PORT_PROBE_TCP : PORT_PROBE_UDP,
				     first_chosen_port, out));
	}
	return 0;
}
