/* container-service, which runs as the project. Its paths are relative to the project's runtime
 * directory, which is its own directory. */
#pragma once

#include "lib/os/file.h"

/* What runs in the project's sessions, besides ourselves. */
struct activity {
	pid_t pause;   /* the process that keeps podman's namespaces, or 0 */
	pid_t worker;  /* any that is neither that nor a container-service, or 0 */
	pid_t sibling; /* another session's container-service, or 0 */
};

/* activity.c */
CHECKED int activity_read(struct context *cx, struct activity *out);
/* 0 if there is none. */
pid_t pause_find(void);
void pause_end(pid_t pause);

/* view.c */
/* Gives podman's mount namespace this session's view, unless it shows the same grants. */
CHECKED int view_refresh(struct context *cx, pid_t pause);

/* runtime.c */
/* The state directories of the containers that the OCI runtime knows. */
CHECKED int runtime_list_containers(struct context *cx, struct words *out);
/* Makes podman start afresh, as after a boot, if it believes in containers that were killed. */
CHECKED int runtime_forget_killed(struct context *cx);

/* health.c */
/* Starts the health checks of new containers, and ends those of containers that have gone. */
CHECKED int health_update(struct context *cx);
void health_end(void);
