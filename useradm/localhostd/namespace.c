#include "useradm/localhostd/namespace.h"

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <netinet/in.h>
#include <nftables/libnftables.h>
#include <nss.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/mount.h>

#include "lib/base/locations.h"
#include "lib/host/localhost.h"
#include "lib/os/run.h"
#include "useradm/localhostd/packet.h"
#include "useradm/netd/background.h"
#include "useradm/netd/netlink.h"

#define IP_FILE "/bin/ip"
#define OWN_NAMESPACE "/proc/self/ns/net"
#define SYSCTL_DIR "/proc/sys/net/"

enum { GATEWAY_LOG = 1, PACKET_QUEUE = 2 * MIB };
/* How long the last localhostd's workers may take to end, and to close their last sockets. */
enum { PREDECESSOR_MS = 5000, CLOSING_MS = 200 };

/* Programs look for a device other than lo, and a default route. Without ARP, eth0 sends to its own
 * hardware address, which its other end therefore shares. With one segment at a time, datagrams
 * that were sent as a batch arrive there one by one. RFC 7335 keeps 192.0.0.0/29 for use within a
 * host, so it hides no real one. */
#define LINK_OPTIONS "address 02:00:c0:00:00:02 mtu 65535 gso_max_segs 1"
#define IPV4_STEPS \
	"link set lo up multicast on\n" \
	"link add eth0 " LINK_OPTIONS " type veth peer name uplink " LINK_OPTIONS "\n" \
	"link set eth0 arp off up\n" \
	"address add 192.0.0.2/29 broadcast + dev eth0\n" \
	"route add default via 192.0.0.1\n"
#define IPV6_STEPS \
	"link set uplink addrgenmode none\n" \
	"route add multicast ff00::/8 dev eth0 table local metric 1\n" \
	"address add fd75:7365:7261:646d::2/64 dev eth0 nodad\n" \
	"route add ::/0 via fd75:7365:7261:646d::1\n"
#define LAST_STEP "link set uplink arp off multicast off up\n"

static int set_sysctl(struct context *cx, const char *path, const char *value)
{
	SCOPED_FD fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(cx, "cannot write to %s", path);
	return file_write_all(cx, fd, path, content_of(value));
}

static bool has_ipv6(void)
{
	SCOPED_CONTEXT cx = {0};
	struct content off;

	return file_read_at(&cx, AT_FDCWD, SYSCTL_DIR "ipv6/conf/lo/disable_ipv6", KIB, &off) ==
		       0 &&
	       starts_with(off.bytes, "0");
}

static int furnish(struct context *cx)
{
	const char *text = has_ipv6() ? IPV4_STEPS IPV6_STEPS LAST_STEP : IPV4_STEPS LAST_STEP;
	SCOPED_FD steps = input_of(cx, content_of(text));
	struct job job = {.argv = WORDS(IP_FILE, "-batch", "-"),
			  .input = JOB_FD(steps),
			  .errors = JOB_FD(STDOUT_FILENO)};
	struct content said;

	TRY(steps);

	int status = job_capture(cx, job, &said);

	TRY(status);
	if (status)
		return fail(
			cx, ENODEV,
			"cannot make its network devices, which takes iproute2, CAP_NET_ADMIN and "
			"a kernel with veth (%s)",
			first_line(said));
	TRY(set_sysctl(cx, SYSCTL_DIR "ipv4/ip_unprivileged_port_start", "0"));
	/* A container has fewer groups to give, and its ping then needs the file's capability. */
	(void)!set_sysctl(cx, SYSCTL_DIR "ipv4/ping_group_range", "0 2147483647");
	return 0;
}

static int open_packets(struct context *cx, int *wait_ms, int *out)
{
	alignas(struct nlmsghdr) char buffer[256] = {0};
	struct nlmsghdr *message =
		netfilter_message(buffer, NFNL_SUBSYS_ULOG, NFULNL_MSG_CONFIG, GATEWAY_LOG);
	const struct nfulnl_msg_config_mode whole = {htonl(MOST_PACKET), NFULNL_COPY_PACKET, 0};
	const int queue = PACKET_QUEUE;
	struct mnl_socket *socket = NULL;

	mnl_attr_put_u8(message, NFULA_CFG_CMD, NFULNL_CFG_CMD_BIND);
	mnl_attr_put(message, NFULA_CFG_MODE, sizeof(whole), &whole);
	mnl_attr_put_u32(message, NFULA_CFG_QTHRESH, htonl(1));

	int result = netlink_open(cx, NETLINK_NETFILTER, 0, &socket);

	if (result == 0)
		do
			result = netlink_ask(socket, message, NULL, NULL);
		while (result == -EPERM && await_predecessor(wait_ms));
	if (result == -EPERM)
		return fail(cx, EBUSY,
			    "its last gateway has still not ended, or CAP_NET_ADMIN is missing");
	if (result < 0)
		return fail(cx, ENOSYS, "it takes a kernel with nftables and nfnetlink_log (%s)",
			    strerrordesc_np(-result));
	*out = mnl_socket_get_fd(socket);
	/* A short queue only loses more of a burst. */
	(void)setsockopt(*out, SOL_SOCKET, SO_RCVBUFFORCE, &queue, sizeof(queue));
	return 0;
}

static int bind_when_free(int fd, const struct sockaddr *address, socklen_t size, int *wait_ms)
{
	while (bind(fd, address, size) < 0)
		if (errno != EADDRINUSE || !await_predecessor(wait_ms))
			return -1;
	return 0;
}

static int open_family(struct context *cx, int family, int *wait_ms, struct namespace *out)
{
	const int flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
	const bool is_ipv6 = family == AF_INET6;
	struct endpoint own = {{IN_LOOPBACKNET, 0, 0, 1}, htons(GATEWAY_PORT)};
	union socket_address address;

	if (is_ipv6)
		memcpy(own.address, &in6addr_loopback, sizeof(own.address));

	socklen_t size = endpoint_to_address(family, own, &address);
	int fd = out->listeners[is_ipv6] = socket(family, SOCK_STREAM | flags, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
	    bind_when_free(fd, &address.any, size, wait_ms) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_errno(cx, "cannot listen on its port %d%s", GATEWAY_PORT,
				  errno == EADDRINUSE ? ", which 'useradm stop' would free" : "");
	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
		fd = out->injectors[is_ipv6][outcome] =
			socket(family, SOCK_RAW | flags, IPPROTO_RAW);
		if (fd < 0 ||
		    setsockopt(fd, SOL_SOCKET, SO_MARK, &(int){outcome + 1}, sizeof(int)) < 0)
			return fail_errno(
				cx, "cannot open a raw socket (a container needs CAP_NET_RAW)");
	}
	return 0;
}

int namespace_run_rules(struct context *cx, const struct namespace *namespace, const char *commands)
{
	int result = nft_run_cmd_from_buffer(namespace->nft, commands);
	const char *error = nft_ctx_get_error_buffer(namespace->nft);

	if (result == 0)
		return 0;
	return fail(cx, EIO, "it takes a kernel with nftables' nat, redir, log and reject (%.*s)",
		    (int)strcspn(error, "\n"), error);
}

/* A socket stays in the namespace that it was made in, and libnftables makes its own here. */
static int open_sockets(struct context *cx, struct namespace *out)
{
	int wait_ms = PREDECESSOR_MS;
	struct content rules;

	if (pipe2(out->missed_calls, O_CLOEXEC | O_NONBLOCK) < 0)
		return fail_errno(cx, "cannot make a pipe");
	TRY(open_packets(cx, &wait_ms, &out->packets));
	/* A worker that was gone already can only be closing its last sockets. If the port stays
	 * taken, the project has it, and a change to any project is waiting for us. */
	if (wait_ms == PREDECESSOR_MS)
		wait_ms = CLOSING_MS;
	TRY(open_family(cx, AF_INET, &wait_ms, out));
	out->listeners[1] = -1;
	for (size_t i = 0; i < OUTCOME_COUNT; i++)
		out->injectors[1][i] = -1;
	if (has_ipv6())
		TRY(open_family(cx, AF_INET6, &wait_ms, out));
	TRY(file_read_trusted(cx, NET_DATA_DIR "/localhost.nft", MIB, &rules));
	/* libnftables tries a gid as a name first, and LDAP would never answer in here. */
	if (__nss_configure_lookup("group", "files") < 0)
		return fail_errno(cx, "cannot turn off look-ups of groups");
	out->nft = nft_ctx_new(NFT_CTX_DEFAULT);
	if (!out->nft || nft_ctx_buffer_output(out->nft) || nft_ctx_buffer_error(out->nft))
		return fail_memory(cx);
	TRY(namespace_run_rules(cx, out, rules.bytes));
	/* A half-closed connection whose reader pauses has a packet only every two minutes, and
	 * would lose its redirection after one. The rules have loaded the module that has this. */
	(void)!set_sysctl(cx, SYSCTL_DIR "netfilter/nf_conntrack_tcp_timeout_close_wait", "600");
	return 0;
}

int namespace_open(struct context *cx, const char *pin, struct namespace *out)
{
	SCOPED_FD machine = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
	SCOPED_FD pinned = pin ? open(pin, O_RDONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
	struct stat status;

	if (machine < 0 || (pin && pinned < 0))
		return fail_errno(cx, "cannot open %s", machine < 0 ? OWN_NAMESPACE : pin);

	bool is_new = !pin || setns(pinned, CLONE_NEWNET) < 0;

	if (is_new && unshare(CLONE_NEWNET) < 0)
		return fail_errno(
			cx, "cannot make a network namespace (a container needs CAP_SYS_ADMIN, "
			    "and the sysctl user.max_net_namespaces must allow one more)");
	if (is_new)
		TRY(furnish(cx));
	TRY(open_sockets(cx, out));
	if ((out->fd = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC)) < 0 ||
	    stat("/proc/self/net/dev", &status) < 0 ||
	    (is_new && pin && mount(OWN_NAMESPACE, pin, NULL, MS_BIND, NULL) < 0) ||
	    setns(machine, CLONE_NEWNET) < 0)
		return fail_errno(cx, "cannot keep its network namespace");
	out->proc_inode = status.st_ino;
	return 0;
}

/* Not by ns/net, which root may read only with CAP_SYS_PTRACE. */
bool namespace_has_processes(const struct namespace *namespace)
{
	SCOPED_CONTEXT cx = {0};
	struct words names = {0};

	if (directory_list(&cx, AT_FDCWD, "/proc", &names) < 0)
		return true;
	for (size_t i = 0; i < names.count; i++) {
		if (!is_spelled(names.items[i], DIGITS, DIGITS))
			continue;

		const char *path = format(&cx, "/proc/%s/net/dev", names.items[i]);
		struct stat status;

		if (!path || (stat(path, &status) == 0 && status.st_ino == namespace->proc_inode))
			return true;
	}
	return false;
}
