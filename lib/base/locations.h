/* Where things are. Privileged code takes no path from its environment. */
#pragma once

#define CONFIG_DIR "/etc/useradm"
#define CONFIG_FILE CONFIG_DIR "/config.json"
#define KEY_FILE CONFIG_DIR "/master.key"
#define NOTIFY_FILE CONFIG_DIR "/notify"
#define LOCAL_GUARD_DIR CONFIG_DIR "/guards"
#define STOCK_GUARD_DIR "/usr/share/useradm/guards"
#define LOCAL_PROGRAM_DIR CONFIG_DIR "/programs"
#define STOCK_PROGRAM_DIR "/usr/share/useradm/programs"
#define LOCAL_TOOL_DIR CONFIG_DIR "/tools"
#define STOCK_TOOL_DIR "/usr/share/useradm/tools"
/* How 0.1.0 classed programs, for the grants that it stored. */
#define UNRATED_FILE "/usr/share/useradm/unrated.json"

#define STATE_DIR "/var/lib/useradm"
#define STATE_FILE STATE_DIR "/state.json"
#define MARKER_DIR STATE_DIR "/uid"
#define SUBID_DIR STATE_DIR "/subid"
#define REQUEST_DIR STATE_DIR "/requests"
#define LOG_DIR "/var/log/useradm"
#define RUN_DIR "/run/useradm"
#define DEVICE_NODE_DIR RUN_DIR "/devices"
/* Directories in RUN_DIR/UID. */
#define RUN_HELD "held"
#define RUN_MEMORY "memory"
#define RUN_PASSWORD "password"
#define RUN_SESSIONS "sessions"
/* Where 0.1.0 kept what RUN_MEMORY holds now. */
#define SHM_DIR "/dev/shm/.useradm"
#define HOME_DIR "/home"
/* These exist only inside a session's private view. */
#define TOOL_RUN_DIR "/run/useradm-tools"
#define VIEW_FLAG "/run/useradm-session"

/* Where WSL puts the libraries of the GPU's driver, and nvidia-smi. */
#define WSL_GPU_DIR "/usr/lib/wsl/lib"
#define SUDO_FILE "/usr/bin/sudo"
#define ECHO_FILE "/usr/bin/echo"
#define DPKG_STATUS "/var/lib/dpkg/status"
#define SUDO_CONF "/etc/sudo.conf"

#define COMMAND_FILE "/usr/bin/useradm"
#define LIBEXEC_DIR "/usr/libexec/useradm"
#define DISPATCHER_FILE LIBEXEC_DIR "/useradm_sudo.so"
#define POLICY_FILE LIBEXEC_DIR "/useradm_policy.so"
#define GATE_FILE LIBEXEC_DIR "/useradm_gate.so"
#define DECIDER_FILE LIBEXEC_DIR "/decide"
#define LAUNCHER_FILE LIBEXEC_DIR "/launch"
#define DEVICE_NODES_FILE LIBEXEC_DIR "/device-nodes"
#define SHIELD_FILE LIBEXEC_DIR "/shield"

/* No file: `sudo SHADOW_NAME gh pr list` asks the plugin for a shadow. */
#define SHADOW_NAME LIBEXEC_DIR "/shadow"
#define SHIM_FILE LIBEXEC_DIR "/shim"
#define HOST_FILE LIBEXEC_DIR "/host"
#define GIT_FILE "/usr/bin/git"
/* In MARKER_DIR/UID. */
#define SHIM_DIRECTORY "bin"
#define TOOL_DIRECTORY "tools"
#define MIRROR_DIRECTORY "git"
#define CHECKOUT_LINK "checkout"
#define SOURCE_LINK "source"
#define SUBID_LINK "subids"
#define GIT_CONFIG_NAME "gitconfig"

#define NETD_FILE LIBEXEC_DIR "/netd"
#define NETD_PARSER_FILE LIBEXEC_DIR "/netd-parser"
#define NETD_REQUESTS_FILE LIBEXEC_DIR "/netd-requests"
#define NETD_UNIT "useradm-net.service"
#define NETD_DIR RUN_DIR "/net"
/* By these names, an upgrade finds the daemon of any release. */
#define NETD_SOCKET NETD_DIR "/keeper.sock"
#define NETD_PID_FILE NETD_DIR "/keeper.pid"
#define NET_DATA_DIR "/usr/share/useradm/net"
#define PRESET_DIR "/usr/share/useradm/presets"
/* Exists whenever the state holds a VPN, so that the gate need not read the whole state. */
#define VPN_FLAG STATE_DIR "/vpn"
#define TUNNEL_DEVICE "useradm-wg"
#define API_ENDPOINT "http://127.64.0.1:295/"

#define SECURE_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define USER_PREFIX "proj-"

#define EXPORTED __attribute__((visibility("default")))
