/* The gateway: the way out of a namespace. It has no TCP of its own. For each connection, datagram
 * or ping that packaging/net/localhost.nft shows it, it does the same on the machine, with a socket
 * that has the project's uid. So the machine's rules decide, and nothing here does. */
#pragma once

#include "useradm/localhostd/namespace.h"
#include "useradm/localhostd/packet.h"

/* gateway.c */
/* Sends a packet into the namespace. One that cannot be sent is lost, as any packet may be. */
void gateway_inject(const struct packet *packet, enum outcome outcome);

/* gateway_tcp.c */
CHECKED int tcp_start(struct context *cx, const struct namespace *namespace);
void tcp_take(const struct packet *syn);
void tcp_tick(void);

/* gateway_udp.c */
void udp_take(const struct packet *datagram);
void udp_tick(void);

/* gateway_echo.c */
/* Comes while the process may still open raw sockets. */
void echo_open(void);
void echo_take(const struct packet *request);
