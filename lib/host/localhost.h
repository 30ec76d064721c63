/* Talking to localhostd, which keeps one project's private localhost. */
#pragma once

#include "lib/base/locations.h"
#include "lib/model/project.h"

#define LOCALHOSTD_FILE LIBEXEC_DIR "/localhostd"
/* With this in place of a uid, it only tries whether this machine can have one. */
#define LOCALHOSTD_CHECK "--check"
/* It has a directory for each uid whose namespace exists. */
#define LOCALHOST_DIR RUN_DIR "/localhost"
#define LOCALHOST_PIN LOCALHOST_DIR "/%u/net"
#define LOCALHOST_SOCKET LOCALHOST_DIR "/%u/socket"

/* The one port in the namespace that is not the project's. */
enum { GATEWAY_PORT = 296 };

/* Before it answers, it brings the namespace up to date with the state. */
enum localhost_question {
	LOCALHOST_JOIN = 'j',
	LOCALHOST_SYNC = 's',
	LOCALHOST_RELEASE = 'r', /* end as soon as nothing is in it */
	LOCALHOST_END = 'e',
};

/* For LOCALHOST_JOIN, returns the namespace's descriptor. Fails with -ECONNREFUSED if none runs. */
CHECKED int localhost_ask(struct context *cx, uid_t uid, enum localhost_question question);
/* The same, but starts one if need be. */
CHECKED int localhost_ensure(struct context *cx, uid_t uid, enum localhost_question question);
