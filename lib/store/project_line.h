/* A project as its line of the state. */
#pragma once

#include "lib/base/text.h"
#include "lib/model/project.h"

/* project_decode.c */
/* The project's strings belong to `object`. */
CHECKED int project_decode(struct context *cx, json_t *object, struct project *out);
/* Adds it, unchecked: an api grant of an owner's defaults is completed when a project gets it. */
CHECKED int grant_decode(struct context *cx, json_t *object, struct project *project);
/* Sets the uid, and says whether it and the project's names and paths are well formed. */
bool project_set_identity(struct project *project, json_int_t uid);

/* project_line.c */
/* One line, which begins {"uid":N,"name":"NAME", */
CHECKED int project_encode(struct context *cx, const struct project *project, const char **out);
/* Adds what project_encode() gives. */
void project_write(struct text *out, const struct project *project);
/* A copy that shares no memory with the original. */
CHECKED int project_copy(struct context *cx, const struct project *project, struct project *out);
