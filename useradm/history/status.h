/* The part of `useradm status` that runs without privilege. */
#pragma once

#include "useradm/cli/cli.h"
#include "useradm/net/net.h"
#include "useradm/util/log_files.h"

/* What root has fetched. Nothing that holds a project's words is parsed yet. */
struct status_sources {
	struct project project;
	json_t *description;	/* with the ratings; NULL unless JSON is wanted */
	json_t *blocked_counts; /* netd's, or NULL */
	struct log_files refusals;
	struct egress_logs egress;
	struct words request_ids;
	struct content *requests;	/* one for each id */
	struct timespec *request_times; /* likewise: when it was asked, or else answered */
};

/* Fails unless this process can ask through sudo as a project. */
CHECKED int status_check_caller(const struct invocation *in);
/* A project cannot read the state, so it runs the verb again through sudo. Returns only on failure.
 */
CHECKED int status_ask_through_sudo(const struct invocation *in);
CHECKED int status_print(struct context *cx, const struct status_sources *sources);

/* recent.c */
CHECKED int recent_print(struct context *cx, const struct status_sources *sources);
/* As the project: gives what recent_print() prints. */
CHECKED int recent_fetch(struct context *cx, json_t **out);

/* wait.c and hook.c. Each returns the exit status. */
CHECKED int status_wait(const struct invocation *in);
CHECKED int status_hook(const struct invocation *in);
