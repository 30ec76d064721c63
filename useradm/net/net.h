/* The command's side of the network layer. netd does the work. */
#pragma once

#include "lib/host/netd.h"
#include "lib/model/verdict.h"
#include "lib/syntax/range.h"
#include "useradm/cli/cli.h"
#include "useradm/util/log_files.h"

/* net.c: all of `useradm net` that leaves the state alone. */
CHECKED int net_run_action(struct invocation *in);

/* settle.c */
/* All of a project that netd cares about, as text to compare; "" if it needs no rules. */
CHECKED int network_terms(struct context *cx, const struct project *project, const char **out);
/* Returns once the saved state is in force. Where no rules can be, it only warns: the gate then
 * keeps the project shut. `name` is the project to speak of.
 * Without a name, it gives no advice. */
CHECKED int network_settle(struct context *cx, const char *name);
/* What to add to the report of a new `net` or `api` grant; "" if it simply works. */
const char *network_caveat(const struct project *project, const struct grant *grant);

/* check.c */
CHECKED int check_connection(struct context *cx, const struct project *project, const char *typed,
			     struct verdict *out);
/* Warns of each new grant that is not enough to connect, with the line that is. */
CHECKED int network_warn(struct context *cx, const struct project *project, struct grant *grants,
			 size_t count);

/* presets.c */
/* Warns of each granted preset that has gained hosts since. */
CHECKED int network_warn_of_presets(const struct project *project);

/* egress_open.c */
#define SCOPED_EGRESS_LOGS __attribute__((cleanup(egress_close))) struct egress_logs

struct egress_logs {
	uid_t uid;
	struct log_files blocked;
	struct log_files reached;
};

/* Has netd log all that it knows, and returns its counts; NULL if it does not run. */
json_t *egress_counts(struct context *cx);
/* `out` starts as {0}, and is to be closed even after a failure. */
CHECKED int egress_open(struct context *cx, uid_t uid, struct egress_logs *out);
void egress_close(struct egress_logs *logs);

/* egress.c */
/* Sets "blocked_packets", "denied" and "allowed". `counts` is from egress_counts(). */
CHECKED int egress_describe(struct context *cx, const struct egress_logs *logs, const char *since,
			    json_t *counts, json_t *object);
/* Takes the line out of each refusal whose port has become another project's since it was logged.
 */
CHECKED int egress_withdraw_stale_offers(struct context *cx, const struct project *project,
					 json_t *object);
CHECKED int net_audit(struct invocation *in);

/* perimeter.c */
CHECKED int net_perimeter(struct invocation *in);
