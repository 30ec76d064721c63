/* The names in a DNS answer, a TLS ClientHello and an HTTP request. */
#include <resolv.h>
#include <strings.h>

#include "useradm/netd/parser/learn.h"

enum { TLS_HANDSHAKE = 22, TLS_CLIENT_HELLO = 1, TLS_VERSION_AND_RANDOM = 34, TLS_SERVER_NAME = 0 };

/* A read past the end gives zeros, and is remembered. */
struct reader {
	const unsigned char *at;
	size_t left;
	bool is_short;
};

/* The next `length` bytes, or as many of them as there are. */
static struct reader take_bytes(struct reader *from, size_t length)
{
	struct reader part = {from->at, length, false};

	if (length > from->left) {
		part.left = from->left;
		part.is_short = from->is_short = true;
	}
	from->at += part.left;
	from->left -= part.left;
	return part;
}

static size_t take_number(struct reader *from, size_t width)
{
	struct reader digits = take_bytes(from, width);
	size_t number = 0;

	for (size_t i = 0; i < digits.left; i++)
		number = number << 8 | digits.at[i];
	return number;
}

/* Bytes that follow their length. */
static struct reader take_vector(struct reader *from, size_t width)
{
	return take_bytes(from, take_number(from, width));
}

/* What cannot be a host's name becomes empty. */
static void copy_host(char out[REPORT_NAME], const void *bytes, size_t length)
{
	memset(out, 0, REPORT_NAME);
	if (length >= REPORT_NAME)
		return;
	memcpy(out, bytes, length);
	if (length && out[length - 1] == '.')
		out[--length] = '\0';
	if (strspn(to_lower(out), NAME_LETTERS) != length)
		memset(out, 0, REPORT_NAME);
}

/* Not by ns_initparse(), which wants the whole message. */
bool parse_answer(const unsigned char *bytes, size_t length, struct lookup_answer *out)
{
	const unsigned char *end = bytes + length;
	struct reader message = {bytes, length, false};
	struct reader header = take_bytes(&message, NS_HFIXEDSZ);
	char name[NS_MAXDNAME];

	(void)take_bytes(&header, 4); /* the id and the flags */
	if (take_number(&header, NS_INT16SZ) != 1 || message.left == 0)
		return false;

	int size = dn_expand(bytes, end, message.at, name, sizeof(name));

	if (size < 0)
		return false;
	copy_host(out->name, name, strlen(name));
	(void)take_bytes(&message, (size_t)size + NS_QFIXEDSZ);
	out->count = 0;
	for (size_t left = take_number(&header, NS_INT16SZ);
	     left && out->count < LOOKUP_ADDRESSES && (size = dn_skipname(message.at, end)) > 0;
	     left--) {
		(void)take_bytes(&message, (size_t)size);

		size_t type = take_number(&message, NS_INT16SZ);

		(void)take_bytes(&message, NS_INT16SZ + NS_INT32SZ);

		struct reader data = take_vector(&message, NS_INT16SZ);

		if (type == ns_t_a && data.left == NS_INADDRSZ)
			memcpy(&out->addresses[out->count++], data.at, NS_INADDRSZ);
	}
	return out->name[0] && out->count;
}

/* Only its first record is read. */
static void parse_hello(struct reader data, struct greeting *out)
{
	(void)take_bytes(&data, 3);

	struct reader record = take_vector(&data, 2);

	if (take_number(&record, 1) != TLS_CLIENT_HELLO)
		return;

	struct reader hello = take_vector(&record, 3);

	(void)take_bytes(&hello, TLS_VERSION_AND_RANDOM);
	(void)take_vector(&hello, 1); /* the session */
	(void)take_vector(&hello, 2); /* the ciphers */
	(void)take_vector(&hello, 1); /* compression */
	for (struct reader extensions = take_vector(&hello, 2); extensions.left;) {
		size_t type = take_number(&extensions, 2);
		struct reader extension = take_vector(&extensions, 2);

		if (type != TLS_SERVER_NAME || extensions.is_short)
			continue;
		(void)take_bytes(&extension, 3); /* the list's length, and the name's type */

		struct reader name = take_vector(&extension, 2);

		copy_host(out->name, name.at, name.left);
		out->type = GREETING_TLS;
		return;
	}
	if (!record.is_short)
		out->type = GREETING_TLS;
}

static void parse_request(const char *text, struct greeting *out)
{
	static const char header[] = "\nhost:";
	const char *end = strstr(text, "\r\n\r\n");
	const char *host = strcasestr(text, header);

	if (!host || (end && host > end)) {
		out->type = end ? GREETING_OTHER : GREETING_UNKNOWN;
		return;
	}
	host += strlen(header);
	host += strspn(host, " \t");

	size_t length = strcspn(host, ": \t\r\n");

	if (!host[length])
		return;
	copy_host(out->name, host, length);
	out->type = GREETING_HTTP;
}

void parse_greeting(const unsigned char *bytes, size_t length, struct greeting *out)
{
	char text[4 * KIB] = {0};

	*out = (struct greeting){GREETING_UNKNOWN, ""};
	if (length == 0)
		return;
	memcpy(text, bytes, length < sizeof(text) ? length : sizeof(text) - 1);

	const char *after_method = text + strspn(text, UPPER);

	if (bytes[0] == TLS_HANDSHAKE)
		parse_hello((struct reader){bytes, length, false}, out);
	else if (after_method > text && *after_method == ' ')
		parse_request(text, out);
	else
		out->type = GREETING_OTHER;
}
