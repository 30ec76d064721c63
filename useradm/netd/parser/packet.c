/* The headers of the packets that the rules pass up. */
#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "lib/syntax/range.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/bounds.h"
#include "useradm/netd/netlink.h"
#include "useradm/netd/parser/learn.h"
#include "useradm/netd/parser/parser.h"

enum { FLAGS_OFFSET = 13 };

/* A refused SYN-ACK on loopback stands for the project's call, which went to its source. */
static void read_headers(const unsigned char bytes[SNAP_LENGTH], struct report *out)
{
	bool is_ipv4 = bytes[0] >> 4 == IPVERSION;
	int family = is_ipv4 ? AF_INET : AF_INET6;
	int protocol =
		bytes[is_ipv4 ? offsetof(struct ip, ip_p) : offsetof(struct ip6_hdr, ip6_nxt)];
	const unsigned char *ports =
		bytes + (is_ipv4 ? (size_t)(bytes[0] & 0xf) * 4 : sizeof(struct ip6_hdr));
	const unsigned char *from =
		bytes + (is_ipv4 ? offsetof(struct ip, ip_src) : offsetof(struct ip6_hdr, ip6_src));
	const unsigned char *to =
		bytes + (is_ipv4 ? offsetof(struct ip, ip_dst) : offsetof(struct ip6_hdr, ip6_dst));
	struct range source = range_of(family, from);
	bool is_answer = protocol == IPPROTO_TCP &&
			 (ports[FLAGS_OFFSET] & (TH_SYN | TH_ACK)) == (TH_SYN | TH_ACK);
	bool is_local = is_loopback(source) || range_has(source, range_of(family, to));

	out->type = is_answer && !is_local ? REPORT_INBOUND : REPORT_OUTBOUND;
	out->is_ipv6 = !is_ipv4;
	memcpy(out->address, is_answer && is_local ? from : to,
	       is_ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr));
	out->protocol = (uint8_t)protocol;
	ports += is_answer ? 0 : sizeof(uint16_t);
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP)
		out->port = (uint16_t)(ports[0] << 8 | ports[1]);
}

/* The rules give a prefix to a packet that says more than that it was blocked. */
static bool read_notice(const struct nlmsghdr *message, const char *prefix, struct report *out)
{
	const struct nlattr *uid = netfilter_attribute(message, NFULA_UID);

	*out = (struct report){.type = REPORT_STALE};
	if (same(prefix, STALE_PREFIX))
		return true;
	if (!uid || mnl_attr_validate(uid, MNL_TYPE_U32) < 0)
		return false;
	*out = (struct report){.type = REPORT_BOUND, .tag = ntohl(mnl_attr_get_u32(uid))};
	while (out->port < BOUND_COUNT && !same(prefix, bound_name(out->port)))
		out->port++;
	return out->port < BOUND_COUNT;
}

bool parse_packet(const struct nlmsghdr *message, struct report *out)
{
	const struct nlattr *prefix = netfilter_attribute(message, NFULA_PREFIX);
	const struct nlattr *mark = netfilter_attribute(message, NFULA_MARK);
	const struct nlattr *payload = netfilter_attribute(message, NFULA_PAYLOAD);
	/* A shorter packet is filled up with zeros, so that no offset in it can lead outside. */
	unsigned char bytes[SNAP_LENGTH] = {0};

	if (prefix && mnl_attr_validate(prefix, MNL_TYPE_NUL_STRING) == 0 &&
	    *mnl_attr_get_str(prefix))
		return read_notice(message, mnl_attr_get_str(prefix), out);
	if (!mark || mnl_attr_validate(mark, MNL_TYPE_U32) < 0 || !payload ||
	    mnl_attr_get_payload_len(payload) > sizeof(bytes))
		return false;
	*out = (struct report){.tag = tag_of(ntohl(mnl_attr_get_u32(mark)))};
	memcpy(bytes, mnl_attr_get_payload(payload), mnl_attr_get_payload_len(payload));
	read_headers(bytes, out);
	return true;
}

/* An IPv6 packet with extension headers is passed over. */
static bool read_sighting(const unsigned char *packet, size_t length, struct sighting *out)
{
	bool is_received = out->type == SIGHTING_RECEIVED;
	unsigned char bytes[SNAP_LENGTH] = {0};
	size_t offset = sizeof(struct ip6_hdr);
	struct tcphdr header; /* UDP's begins with the same two ports */

	memcpy(bytes, packet, length < sizeof(bytes) ? length : sizeof(bytes));
	out->protocol = bytes[offsetof(struct ip6_hdr, ip6_nxt)];
	if (bytes[0] >> 4 == IPVERSION) {
		struct ip ip;

		memcpy(&ip, bytes, sizeof(ip));
		offset = (size_t)ip.ip_hl * 4;
		out->protocol = ip.ip_p;
		out->address = is_received ? ip.ip_src : ip.ip_dst;
	}
	memcpy(&header, bytes + offset, sizeof(header));
	out->own_port = ntohs(is_received ? header.th_dport : header.th_sport);
	out->port = ntohs(is_received ? header.th_sport : header.th_dport);
	out->is_syn = out->protocol == IPPROTO_TCP && header.th_flags & TH_SYN;
	offset += out->protocol == IPPROTO_TCP ? (size_t)header.th_off * 4 : sizeof(struct udphdr);
	if (offset > length)
		return false;
	out->data = packet + offset;
	out->length = length - offset;
	return out->protocol == IPPROTO_TCP || out->protocol == IPPROTO_UDP;
}

bool parse_sighting(const struct nlmsghdr *message, struct sighting *out)
{
	static const char *const prefixes[] = {[SIGHTING_SENT] = SENT_PREFIX,
					       [SIGHTING_SENT_TO_LAN] = SENT_TO_LAN_PREFIX,
					       [SIGHTING_RECEIVED] = RECEIVED_PREFIX};
	const struct nlattr *prefix = netfilter_attribute(message, NFULA_PREFIX);
	const struct nlattr *uid = netfilter_attribute(message, NFULA_UID);
	const struct nlattr *payload = netfilter_attribute(message, NFULA_PAYLOAD);

	if (!prefix || mnl_attr_validate(prefix, MNL_TYPE_NUL_STRING) < 0 || !payload)
		return false;

	int type = name_index(prefixes, COUNT(prefixes), mnl_attr_get_str(prefix));

	if (type < 0)
		return false;
	*out = (struct sighting){.type = (enum sighting_type)type};
	if (uid && mnl_attr_validate(uid, MNL_TYPE_U32) == 0)
		out->tag = ntohl(mnl_attr_get_u32(uid));
	return read_sighting(mnl_attr_get_payload(payload), mnl_attr_get_payload_len(payload), out);
}
