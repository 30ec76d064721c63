/* Workers: the children of localhostd that handle a project's traffic.
 *
 * A worker is in the machine's network namespace. Its uid is nobody's, so the project can neither
 * see, signal nor trace it. Only its fsuid is the project's, and that is what a socket gets. */
#pragma once

#include "lib/model/project.h"
#include "useradm/localhostd/namespace.h"

/* Only `name` and `start` are required. */
struct worker_kind {
	const char *name;
	bool uses_inside_socket;
	/* In localhostd, whenever the state has changed. A new text goes to configure(). */
	int (*describe)(struct context *cx, const struct project *project, const char **out);
	/* The others run in the worker, the first of them while it still has CAP_NET_RAW. */
	void (*open_raw)(void);
	int (*start)(struct context *cx, const struct namespace *namespace);
	void (*configure)(const char *text);
	void (*tick)(void);
};

extern const struct worker_kind gateway_worker;
extern const struct worker_kind publisher_worker;

/* worker.c: the worker's side. */
enum { MOST_DESCRIPTION = 128 * KIB };
_Noreturn void worker_run(const struct worker_kind *kind, const struct namespace *namespace,
			  int channel);
/* As socket(), but in the project's namespace. */
int inside_socket(int domain, int type, int protocol);

/* workers.c: localhostd's side. */
CHECKED int workers_describe(struct context *cx, const struct project *project);
/* Starts those that do not run. */
CHECKED int workers_ensure(struct context *cx, const struct namespace *namespace);
/* To be called once a second. Ends those that hang. */
void workers_tick(void);
void workers_stop(void);
