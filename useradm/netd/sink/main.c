/* netd-sink SERVICES PORT [::1]: its sockets, and a thread for whatever has to wait. */
#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/ip.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/os/run.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/sink/sink.h"

enum { CONTROL_FD = 3, MAX_POLICY = 256 * MIB, IDLE_SECONDS = 10 };
/* Threads: for one project's own questions, for its connections through HAProxy, and in all. */
enum { MOST_ASKING = 32, MOST_CHOOSING = 128, MOST_THREADS = 2048, SHARES = 8192 };
/* The sockets from UDP4 on share one port, and each project's queries go to one of them. */
enum { QUEUES = 64 };
enum { UDP4, TCP4 = UDP4 + QUEUES, CHOOSER, UDP6, TCP6, SOCKET_COUNT };

union address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

struct request {
	int fd;
	union address peer;
	char caller[INET_ADDRSTRLEN]; /* empty unless the rules have said which project it is */
	uint32_t tag;
	struct question question;
	void (*work)(struct request *request);
	atomic_int *share;
	/* For the chooser: the port to call, and where the name starts in the question's. */
	uint16_t port;
	int name_offset;
};

static struct in_addr services;
static atomic_int asking[SHARES], choosing[SHARES], threads;

static void identify(struct request *request, struct in_addr source)
{
	if ((ntohl(source.s_addr) & ~(uint32_t)TAG_MASK) != FIRST_CALLER)
		return;
	request->tag = tag_of(ntohl(source.s_addr));
	(void)inet_ntop(AF_INET, &source, request->caller, sizeof(request->caller));
}

static void *run_request(void *data)
{
	struct request *request = data;

	request->work(request);
	--*request->share;
	--threads;
	free(request);
	return NULL;
}

/* Hands a copy of the request to a new thread, unless its project has used up its share. */
static bool delegate(struct request request, void (*work)(struct request *), atomic_int *shares,
		     int most)
{
	struct request *copy = NULL;
	pthread_t thread;

	request.work = work;
	request.share = &shares[request.tag % SHARES];
	if (*request.share >= most || threads >= MOST_THREADS || !(copy = malloc(sizeof(*copy))))
		return false;
	*copy = request;
	++*request.share;
	++threads;
	if (pthread_create(&thread, NULL, run_request, copy) == 0)
		return true;
	--*request.share;
	--threads;
	free(copy);
	return false;
}

static void answer_address(const struct request *request, struct message *out)
{
	const struct question *question = &request->question;
	char text[INET_ADDRSTRLEN] = "";
	struct in_addr address;

	/* netd-parser names a blocked packet by this line, so it is written before the answer. If
	 * the pipe is full, the line is lost. */
	if (!policy_sink(question->name, &address) && request->caller[0] &&
	    inet_ntop(AF_INET, &address, text, sizeof(text)))
		(void)dprintf(STDOUT_FILENO, "%s %s %s\n", request->caller, text, question->name);
	reply_address(question, &address, out);
}

/* Returns false if the question is one for the forwarder. */
static bool answer_here(const struct request *request, struct message *out)
{
	const struct question *question = &request->question;
	bool is_local =
		same(question->name, "localhost") || ends_with(question->name, ".localhost");
	/* A query over IPv6 does not tell whose it is. Refused, it goes to the next server. */
	bool lacks_caller =
		request->peer.any.sa_family == AF_INET6 && is_forwarded_type(question->type);

	if (question->class != ns_c_in || lacks_caller)
		reply_empty(question, ns_r_refused, out);
	else if (is_local && question->type == ns_t_a)
		reply_address(question, &(struct in_addr){htonl(INADDR_LOOPBACK)}, out);
	else if (is_local && question->type == ns_t_aaaa)
		reply_address(question, &in6addr_loopback, out);
	else if (question->type == ns_t_a)
		answer_address(request, out);
	else if (policy_lets_ask(request->caller, question))
		return false;
	else
		reply_empty(question, ns_r_noerror, out);
	return true;
}

static void answer_by_forwarder(const struct question *question, struct message *out)
{
	if (forwarder_ask(services, question->name, question->type, out))
		reply_adopt(question, out);
	else
		reply_empty(question, ns_r_servfail, out);
}

/* A datagram may be lost, and its caller asks again. */
static void send_datagram(const struct request *request, struct message *reply)
{
	reply_fit(&request->question, reply);
	(void)sendto(request->fd, reply->bytes, reply->length, 0, &request->peer.any,
		     sizeof(request->peer));
}

static void forward_datagram(struct request *request)
{
	struct message reply;

	answer_by_forwarder(&request->question, &reply);
	send_datagram(request, &reply);
}

static void serve_connection(struct request *request)
{
	const struct timeval idle = {.tv_sec = IDLE_SECONDS};
	SCOPED_FD fd = request->fd;
	struct message message;
	uint16_t size = 0;

	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &idle, sizeof(idle)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &idle, sizeof(idle)) < 0)
		return;
	while (recv(fd, &size, sizeof(size), MSG_WAITALL) == sizeof(size) &&
	       recv(fd, message.bytes, ntohs(size), MSG_WAITALL) == ntohs(size) &&
	       query_parse(message.bytes, ntohs(size), &request->question)) {
		if (!answer_here(request, &message))
			answer_by_forwarder(&request->question, &message);
		size = htons((uint16_t)message.length);
		if (send(fd, &size, sizeof(size), MSG_MORE) != sizeof(size) ||
		    send(fd, message.bytes, message.length, 0) != (ssize_t)message.length)
			return;
	}
}

/* HAProxy would ask again for 8 s after an error, so a failure is the address 0.0.0.0. */
static void choose(struct request *request)
{
	struct in_addr address =
		address_choose(services, request->caller,
			       request->question.name + request->name_offset, request->port);
	struct message reply;

	reply_address(&request->question, &address, &reply);
	send_datagram(request, &reply);
}

/* HAProxy asks for the address of PORT.CALLER.NAME, with the caller in hexadecimal. */
static void take_choice(struct request *request)
{
	char *end = NULL;
	unsigned long port = strtoul(request->question.name, &end, 10);
	unsigned long caller = *end == '.' ? strtoul(end + 1, &end, 16) : 0;

	if (request->question.type != ns_t_a || *end != '.' || port > UINT16_MAX)
		return;
	request->port = (uint16_t)port;
	request->name_offset = (int)(end + 1 - request->question.name);
	identify(request, (struct in_addr){htonl((uint32_t)caller)});
	(void)delegate(*request, choose, choosing, MOST_CHOOSING);
}

static void take_datagram(int fd, bool is_from_haproxy)
{
	struct request request = {.fd = fd};
	struct message message;
	ssize_t got = recvfrom(fd, message.bytes, NS_PACKETSZ, 0, &request.peer.any,
			       &(socklen_t){sizeof(request.peer)});

	if (got < 0 || !query_parse(message.bytes, (size_t)got, &request.question))
		return;
	if (is_from_haproxy) {
		take_choice(&request);
		return;
	}
	if (request.peer.any.sa_family == AF_INET)
		identify(&request, request.peer.ipv4.sin_addr);
	if (answer_here(&request, &message))
		send_datagram(&request, &message);
	else
		(void)delegate(request, forward_datagram, asking, MOST_ASKING);
}

static void take_connection(int listener)
{
	struct request request = {0};

	request.fd = accept4(listener, &request.peer.any, &(socklen_t){sizeof(request.peer)},
			     SOCK_CLOEXEC);
	if (request.fd < 0)
		return;
	if (request.peer.any.sa_family == AF_INET)
		identify(&request, request.peer.ipv4.sin_addr);
	if (!delegate(request, serve_connection, asking, MOST_ASKING))
		close_fd(&request.fd);
}

/* netd sends a whole policy, and we answer with an empty line once it holds. */
static int take_policy(struct context *cx)
{
	SCOPED_CONTEXT scratch = {0};
	struct content text;

	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){CONTROL_FD, POLLIN, 0}, 1, -1)) < 0)
		return fail_errno(cx, "cannot wait");

	SCOPED_FD client = accept4(CONTROL_FD, NULL, NULL, SOCK_CLOEXEC);

	if (client < 0 || file_read_fd(&scratch, client, "the policy", MAX_POLICY, &text) < 0)
		return fail(cx, EIO, "cannot read the policy");
	TRY(policy_replace(cx, text.bytes));
	return file_write_all(cx, client, "the answer", content_of("\n"));
}

/* Questions are answered meanwhile, by the policy before. */
static void *take_policies(void *unused)
{
	struct context cx = {0};

	(void)unused;
	while (take_policy(&cx) == 0)
		continue;
	print_failure(&cx);
	_exit(EXIT_FAILURE);
}

static int listen_on(struct context *cx, int family, int type, uint16_t port, bool shares_port)
{
	union address address = {.ipv4 = {AF_INET, htons(port), services, {0}}};
	SCOPED_FD fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool is_stream = type == SOCK_STREAM;

	if (family == AF_INET6)
		address.ipv6 = (struct sockaddr_in6){AF_INET6, htons(port), 0, in6addr_loopback, 0};
	if (fd < 0 ||
	    (is_stream && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0) ||
	    (shares_port && setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)) < 0) ||
	    bind(fd, &address.any, sizeof(address)) < 0 || (is_stream && listen(fd, SOMAXCONN) < 0))
		return fail_errno(cx, "cannot listen on port %u", port);
	return take_fd(&fd);
}

/* We take one query from each queue in turn, so a flood fills and delays only its own. */
static int queue_by_caller(struct context *cx, int fd)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 (uint32_t)(SKF_NET_OFF + (int)offsetof(struct ip, ip_src))),
		BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, QUEUES),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct sock_fprog program = {COUNT(code), code};

	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof(program)) < 0)
		return fail_errno(cx, "cannot give each project a queue");
	return 0;
}

static int serve(struct context *cx, struct words arguments)
{
	struct pollfd sockets[SOCKET_COUNT] = {0};
	size_t count = arguments.count > 3 ? SOCKET_COUNT : UDP6;
	pthread_t thread;
	int64_t port = 0;

	TRY(process_prepare(cx));
	if (arguments.count < 3 || inet_pton(AF_INET, arguments.items[1], &services) != 1 ||
	    !parse_number(arguments.items[2], &port))
		return fail(cx, EINVAL, "usage: netd-sink ADDRESS PORT [::1]");
	for (size_t i = 0; i < count; i++) {
		sockets[i].events = POLLIN;
		TRY(sockets[i].fd =
			    listen_on(cx, i < UDP6 ? AF_INET : AF_INET6,
				      i == TCP4 || i == TCP6 ? SOCK_STREAM : SOCK_DGRAM,
				      i == CHOOSER ? CHOOSER_PORT : (uint16_t)port, i < TCP4));
	}
	TRY(queue_by_caller(cx, sockets[UDP4].fd));
	TRY(process_confine(cx));
	TRY(take_policy(cx));
	if (pthread_create(&thread, NULL, take_policies, NULL))
		return fail(cx, EAGAIN, "cannot start a thread");
	while (TEMP_FAILURE_RETRY(poll(sockets, count, -1)) >= 0)
		for (size_t i = 0; i < count; i++) {
			if (sockets[i].revents && (i == TCP4 || i == TCP6))
				take_connection(sockets[i].fd);
			else if (sockets[i].revents)
				take_datagram(sockets[i].fd, i == CHOOSER);
		}
	return fail_errno(cx, "cannot wait");
}

int main(int argc, char **argv)
{
	SCOPED_CONTEXT cx = {0};

	(void)argc;
	if (serve(&cx, words_view(argv)) < 0)
		print_failure(&cx);
	return EXIT_FAILURE;
}
