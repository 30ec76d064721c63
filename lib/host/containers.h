/* What the gate, container-setup and container-service agree on. */
#pragma once

#include "lib/base/locations.h"

#define PODMAN_FILE "/usr/bin/podman"
/* It came with podman 4.4, and so tells Debian 12's from Debian 13's without running either. */
#define QUADLET_FILE "/usr/libexec/podman/quadlet"
#define CONTAINER_SETUP_FILE LIBEXEC_DIR "/container-setup"
#define CONTAINER_SERVICE_NAME "container-service"
#define CONTAINER_SERVICE_FILE LIBEXEC_DIR "/" CONTAINER_SERVICE_NAME
#define CONTAINER_BIN_DIR LIBEXEC_DIR "/containers"

/* These exist only inside a session's private view. The first two take the uid. */
#define USER_RUN_DIR "/run/user/%u"
#define API_SOCKET_NAME "podman/podman.sock"
#define API_SOCKET USER_RUN_DIR "/" API_SOCKET_NAME
/* A line for each grant that shapes the view, and for each place where one is mounted. */
#define VIEW_STAMP "/run/useradm-view"

/* A KEY=VALUE a line; takes the uid twice. podman has no BuildKit, leaves health checks to us, and
 * uses no cgroups here. */
#define CONTAINER_VARIABLES \
	"XDG_RUNTIME_DIR=" USER_RUN_DIR "\nDOCKER_HOST=unix://" API_SOCKET \
	"\nDOCKER_BUILDKIT=0\nDISABLE_HC_SYSTEMD=true\nPODMAN_IGNORE_CGROUPSV1_WARNING=1"
