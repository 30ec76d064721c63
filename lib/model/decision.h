/* What the decider tells the sudo plugin about one command. */
#pragma once

#include "lib/base/message.h"
#include "lib/model/verdict.h"

/* What a refusal holds out to an owner. */
struct offer {
	/* A command that an approval would let run may still be unfit to ask an owner for. */
	bool leaves_request;
	const char *allow_line;
	struct words stores;
	/* As in struct approval. */
	const char *kind;
	const char *value;
	const char *subject;
	bool skips_notify;
	/* The id of another command's request, whose answer holds for this one too; or NULL. */
	const char *joins;
};

struct decision {
	const char *error; /* why there is no verdict, or NULL */
	/* Its remedy comes as `offer`, and its plan's paths as `paths`. */
	struct verdict verdict;
	struct offer offer;
	struct words report; /* its lines, if a report was asked for and not a verdict */
	struct words paths;  /* an index, an offset and a directory for each */
	struct words argv;   /* as it was decided: an apt install names the real packages */
};

extern const struct field decision_fields[];
/* Reads the message, and refuses one that could make the plugin reach out of bounds. */
CHECKED int decision_read(struct context *cx, struct content content, struct decision *out);

/* decision_request.c: runs the decider for a project. `input` is a descriptor, or -1. */
CHECKED int decider_run(struct context *cx, uid_t uid, struct words arguments, int input,
			struct content *out);
/* Gives the lines of one of its reports. A NULL subject is taken as a failed allocation. */
CHECKED int decider_list(struct context *cx, uid_t uid, const char *subject, int input,
			 struct words *out);
