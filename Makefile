VERSION := $(shell sed -n '1s/.*(\(.*\)).*/\1/p' packaging/debian/changelog)
BUILD := build
DEB := $(BUILD)/useradm_$(VERSION)_$(shell dpkg --print-architecture).deb
SUITE := bookworm
ROOT := build/root/$(SUITE)
IMAGE := $(BUILD)/useradm-wsl_$(VERSION)_$(SUITE).tar.gz
GUEST := build/vm
NPM_LAYER := build/npm
# Whatever asks the compiler is set with =, since a target may first have to install it.
MULTIARCH = $(shell $(CC) -print-multiarch)
PAM_DIR = /lib/$(MULTIARCH)/security
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
# Tests spend much of their time waiting, each in a root of its own.
WORKERS := $(shell echo $$((3 * $$(nproc))))
PYTHON := /usr/bin/python3 -B

CFLAGS ?= -O2 -g
LANGUAGE := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' -I. \
	-isystem $(BUILD)/include
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
HARDENING = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong \
	-fstack-clash-protection -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	$(if $(findstring x86_64,$(MULTIARCH)),-fcf-protection)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(HARDENING) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,relro,-z,now,-z,defs,-z,noexecstack,--as-needed,--gc-sections
LIBRARIES := -ljansson -lsodium

SOURCES := $(wildcard lib/*/*.c sudo_plugin/*.c pam_module/*.c useradm/*.c useradm/*/*.c useradm/*/*/*.c shims/*/*.c)
HEADERS := $(wildcard lib/*/*.h sudo_plugin/*.h pam_module/*.h useradm/*/*.h useradm/*/*/*.h shims/*/*.h)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(2),$(filter $(1),$(SOURCES))))
LIB := $(BUILD)/libuseradm.a
SUDO_HEADER := $(BUILD)/include/sudo_plugin.h
PLUGINS := $(addprefix $(BUILD)/,useradm_sudo.so useradm_policy.so useradm_gate.so variables.so terminal.so)

.PHONY: all install deb demo test test-all test-unit test-system test-vm bench soak lint format strict clean
.DELETE_ON_ERROR:

HELPERS := $(addprefix $(BUILD)/,decide launch shield relay terminal vsock-tracer shim transport host inner-git drivefs device-nodes netd netd-parser netd-requests netd-sink localhostd snapshotter reviewer container-setup container-service dashboard)

all: $(BUILD)/useradm $(HELPERS) $(BUILD)/pam_useradm.so $(PLUGINS)

$(SUDO_HEADER):
	scripts/sudo-header $(@D)

$(BUILD)/obj/%.o: %.c packaging/debian/changelog | $(SUDO_HEADER)
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

-include $(SOURCES:%.c=$(BUILD)/obj/%.d)

$(LIB): $(call objects,lib/%)
	rm -f $@ && $(AR) rcs $@ $^

COMMAND := $(call objects,useradm/%,useradm/netd/% useradm/localhostd/% useradm/decider/% useradm/schema/% useradm/devices/worker/% useradm/session/inside/% useradm/snapshots/worker/% useradm/review/worker/% useradm/dashboard/screen/%)
$(BUILD)/useradm: $(COMMAND) $(LIB)
	$(LINK) -pie $^ $(LIBRARIES) -lpam -lcrypt -o $@

$(BUILD)/make-schema: $(call objects,useradm/schema/%) $(filter-out %/useradm/main.o,$(COMMAND)) $(LIB)
	$(LINK) -pie $^ $(LIBRARIES) -lpam -lcrypt -o $@

$(BUILD)/profile.schema.json: packaging/profile.schema.json.in $(BUILD)/make-schema
	$(BUILD)/make-schema $< >$@

DECIDER := useradm/decider/% useradm/advice/% useradm/rating/% useradm/devices/class.c \
	useradm/util/config.c useradm/util/credentials.c useradm/util/index.c
$(BUILD)/decide: $(call objects,$(DECIDER)) $(LIB)
	$(LINK) -pie $^ -ljansson -o $@

# musl, because glibc's start-up probes the processor, which in a VM costs every call 0.5 ms.
# musl-gcc has no -static-pie, so the recipe names the start files itself.
MUSL_LIB = /usr/lib/$(subst -gnu,-musl,$(MULTIARCH))
$(BUILD)/launch: sudo_plugin/launch.c
	@mkdir -p $(@D)
	musl-gcc $(LANGUAGE) $(WARNINGS) $(HARDENING) $(filter-out -fsanitize%,$(CFLAGS)) -c $< -o $@.o
	$(CC) -static-pie -nostdlib -Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections \
		$(addprefix $(MUSL_LIB)/,rcrt1.o crti.o) $@.o $(addprefix $(MUSL_LIB)/,libc.a crtn.o) -lgcc -o $@

$(BUILD)/shield: $(call objects,sudo_plugin/shield.c) $(LIB)
	$(LINK) -pie $^ -o $@

$(BUILD)/relay: $(call objects,shims/relay/%) $(LIB)
	$(LINK) -pie $^ -o $@

TERMINAL := $(addprefix useradm/session/,inside/% monitor.c relay.c signals.c terminal.c) \
	useradm/cli/output.c useradm/cli/progress.c
$(BUILD)/terminal: $(call objects,$(TERMINAL)) $(LIB)
	$(LINK) -pie $^ $(LIBRARIES) -o $@

$(BUILD)/vsock-tracer: $(call objects,sudo_plugin/tracer.c) $(LIB)
	$(LINK) -pie $^ -o $@

$(BUILD)/shim: $(call objects,shims/shim/%) $(LIB)
	$(LINK) -pie $^ -o $@

# Apart from the shim, which would otherwise load jansson for every shadow.
$(BUILD)/transport: $(call objects,shims/transport/% shims/shim/%,shims/shim/dispatch.c) $(LIB)
	$(LINK) -pie $^ -ljansson -o $@

$(BUILD)/container-setup: $(call objects,shims/container-setup/%) $(LIB)
	$(LINK) -pie $^ $(LIBRARIES) -o $@

$(BUILD)/container-service: $(call objects,shims/containers/%) $(LIB)
	$(LINK) -pie $^ -o $@

$(BUILD)/inner-git: $(call objects,shims/inner/%) $(LIB)
	$(LINK) -pie $^ -o $@

# Statically, because Debian 12 and 13 have no libfuse3 with the same soname.
$(BUILD)/drivefs: $(call objects,shims/drivefs/%) $(LIB)
	$(LINK) -pie $^ -l:libfuse3.a -o $@

$(BUILD)/host: $(call objects,shims/host/%) $(LIB)
	$(LINK) -pie $^ $(LIBRARIES) -o $@

$(BUILD)/device-nodes: $(call objects,useradm/devices/%) $(LIB)
	$(LINK) -pie $^ -ljansson -o $@

$(BUILD)/snapshotter: $(call objects,useradm/snapshots/worker/% useradm/util/index.c) $(LIB)
	$(LINK) -pie $^ -lsodium -lnettle -o $@

REVIEWER := useradm/review/worker/% useradm/review/ref_names.c useradm/util/index.c \
	$(addprefix useradm/snapshots/,contents_parse.c worker/git.c worker/layout.c)
$(BUILD)/reviewer: $(call objects,$(REVIEWER)) $(LIB)
	$(LINK) -pie $^ $(LIBRARIES) -o $@

$(BUILD)/dashboard: $(call objects,useradm/dashboard/screen/% useradm/util/cells.c useradm/netd/seccomp.c) $(LIB)
	$(LINK) -pie $^ -ljansson -lncursesw -ltinfo -o $@

$(BUILD)/netd-parser: $(call objects,$(addprefix useradm/netd/,parser/% netlink.c seccomp.c)) $(LIB)
	$(LINK) -pie $^ -lsodium -lmnl -o $@

$(BUILD)/netd-requests: $(call objects,useradm/netd/requests/% $(addprefix useradm/util/,config.c name_offer.c presets.c)) $(LIB)
	$(LINK) -pie $^ $(LIBRARIES) -o $@

$(BUILD)/netd-sink: $(call objects,useradm/netd/sink/% useradm/netd/seccomp.c) $(LIB)
	$(LINK) -pie $^ -lsodium -lresolv -o $@

$(BUILD)/netd: $(call objects,useradm/netd/%,useradm/netd/parser/% useradm/netd/requests/% useradm/netd/sink/%) $(LIB)
	$(LINK) -pie $^ $(LIBRARIES) -lnftables -lmnl -o $@

LOCALHOSTD := useradm/localhostd/% $(addprefix useradm/netd/,background.c engine.c netlink.c seccomp.c)
$(BUILD)/localhostd: $(call objects,$(LOCALHOSTD)) $(LIB)
	$(LINK) -pie $^ -ljansson -lnftables -lmnl -o $@

$(BUILD)/useradm_sudo.so: $(call objects,sudo_plugin/dispatcher.c lib/os/member.c)
	$(LINK) -shared $^ -o $@

$(BUILD)/useradm_policy.so: $(call objects,sudo_plugin/%,%/dispatcher.c %/launch.c %/shield.c %/tracer.c) $(LIB)
	$(LINK) -shared $^ $(LIBRARIES) -o $@

$(BUILD)/pam_useradm.so: $(call objects,pam_module/stub.c lib/os/member.c)
	$(LINK) -shared $^ -lpam -o $@

$(BUILD)/useradm_gate.so: $(call objects,pam_module/%,%/stub.c) $(LIB)
	$(LINK) -shared $^ $(LIBRARIES) -lpam -o $@

$(BUILD)/variables.so: $(call objects,shims/variables/%) $(LIB)
	$(LINK) -shared $^ -o $@

$(BUILD)/terminal.so: $(call objects,shims/terminal/%) $(LIB)
	$(LINK) -shared $^ -o $@

$(BUILD)/useradm.8: docs/man/useradm.8.in scripts/man-verbs $(BUILD)/useradm
	scripts/man-verbs $< $(BUILD)/useradm >$@

# The paths are fixed, as lib/base/locations.h compiles them into privileged code.
# During an upgrade, systemd still has the unit of 0.1.0, which starts netd by the name keeper.
install: all $(BUILD)/useradm.8 $(BUILD)/profile.schema.json
	install -D -m 755 -t $(DESTDIR)/usr/bin $(BUILD)/useradm
	install -D -m 755 -t $(DESTDIR)/usr/libexec/useradm $(HELPERS)
	install -D -m 755 -t $(DESTDIR)/usr/libexec/useradm shims/sshd-session packaging/completions/complete
	install -D -m 755 -t $(DESTDIR)/usr/libexec/useradm shims/task/task shims/task/task-tree
	install -D -m 644 -t $(DESTDIR)/usr/share/useradm shims/task/tmux.conf shims/hooks/node-git.cjs
	install -D -m 755 -t $(DESTDIR)/usr/libexec/useradm/bin shims/npm
	ln -sf npm $(DESTDIR)/usr/libexec/useradm/bin/npx
	install -D -m 755 -t $(DESTDIR)/usr/libexec/useradm shims/containers/container-health
	install -D -m 755 -t $(DESTDIR)/usr/libexec/useradm/containers shims/containers/docker
	install -D -m 755 -t $(DESTDIR)/usr/libexec/useradm/podman shims/containers/aardvark-dns
	install -D -m 644 -t $(DESTDIR)/usr/share/bash-completion/completions packaging/completions/useradm
	install -D -m 644 -t $(DESTDIR)/usr/share/zsh/vendor-completions packaging/completions/_useradm
	ln -sf netd $(DESTDIR)/usr/libexec/useradm/keeper
	install -D -m 755 -t $(DESTDIR)/usr/libexec/useradm/hooks shims/hooks/pre-push
	ln -sf ../libexec/useradm/shim $(DESTDIR)/usr/bin/git-remote-useradm
	install -d -m 755 $(DESTDIR)/usr/libexec/useradm/ssh
	ln -sf ../transport $(DESTDIR)/usr/libexec/useradm/ssh/ssh
	install -D -m 644 -t $(DESTDIR)/usr/share/useradm packaging/gitconfig
	install -D -m 644 -t $(DESTDIR)/usr/libexec/useradm $(PLUGINS)
	install -D -m 644 -t $(DESTDIR)$(PAM_DIR) $(BUILD)/pam_useradm.so
	install -D -m 644 -t $(DESTDIR)/usr/share/useradm/guards shims/guards/*.json
	install -D -m 644 -t $(DESTDIR)/usr/share/useradm/programs packaging/programs/*.json
	install -D -m 644 -t $(DESTDIR)/usr/share/useradm/net packaging/net/*
	install -D -m 755 -t $(DESTDIR)/usr/share/useradm/notify packaging/notify/*
	install -D -m 644 -t $(DESTDIR)/usr/share/useradm/presets packaging/presets/*
	install -D -m 644 -t $(DESTDIR)/usr/share/useradm $(BUILD)/profile.schema.json packaging/unrated.json packaging/warnings.json
	cp -rL --no-preserve=mode packaging/containers packaging/tools packaging/ansible packaging/cloud-init $(DESTDIR)/usr/share/useradm
	install -D -m 644 -t $(DESTDIR)/usr/share/pam-configs packaging/pam-configs/useradm
	install -D -m 644 -t $(DESTDIR)/usr/share/useradm/pam.d packaging/pam.d/*
	install -D -m 644 -t $(DESTDIR)/usr/lib/tmpfiles.d packaging/tmpfiles.d/useradm.conf
	install -D -m 644 -t $(DESTDIR)/lib/systemd/system packaging/systemd/*
	install -D -m 644 -t $(DESTDIR)/lib/systemd/system/useradm-root-.slice.d packaging/slices/*
	install -D -m 644 -t $(DESTDIR)/lib/systemd/system/useradm-.slice.d packaging/project-slice.conf
	install -D -m 644 -t $(DESTDIR)/etc/profile.d packaging/profile.d/useradm.sh
	install -D -m 644 -t $(DESTDIR)/usr/share/doc/useradm README.md CONTRIBUTING.md
	install -D -m 644 -t $(DESTDIR)/usr/share/doc/useradm/docs docs/*.svg
	install -D -m 644 -t $(DESTDIR)/usr/share/doc/useradm/docs/guides docs/guides/*.md
	install -D -m 644 -t $(DESTDIR)/usr/share/doc/useradm/docs/reference docs/reference/*.md
	install -D -m 644 -t $(DESTDIR)/usr/share/doc/useradm/docs/internals docs/internals/*.md
	install -D -m 644 -t $(DESTDIR)/usr/share/man/man1 docs/man/*.1
	install -D -m 644 -t $(DESTDIR)/usr/share/man/man5 docs/man/*.5
	install -D -m 644 -t $(DESTDIR)/usr/share/man/man8 docs/man/*.8 $(BUILD)/useradm.8
	install -m 644 /usr/share/doc/musl/copyright $(DESTDIR)/usr/share/doc/useradm/copyright.musl
	install -m 644 /usr/share/doc/libfuse3-dev/copyright $(DESTDIR)/usr/share/doc/useradm/copyright.libfuse
	install -d -m 755 $(addprefix $(DESTDIR)/etc/useradm/,guards programs tools)
	install -d -m 755 $(addprefix $(DESTDIR)/etc/,claude-code codex)

deb: $(DEB)

$(DEB): $(SOURCES) $(HEADERS) Makefile README.md CONTRIBUTING.md $(shell find docs packaging scripts shims -type f)
	@scripts/need build
	@scripts/sudo-header $(BUILD)/include
	@scripts/build-deb $@ $(BUILD)

.PHONY: root
root: $(ROOT)

$(ROOT): tests/root/packages tests/root/build
	@scripts/need root
	@$(AS_ROOT) tests/root/build $@ $(SUITE)

.PHONY: wsl-image
wsl-image: $(IMAGE)

$(IMAGE): $(DEB) tests/root/check-image
	scripts/need root
	$(AS_ROOT) packaging/wsl/build $@ $(DEB) $(SUITE)
	$(AS_ROOT) tests/root/check-image $@

demo: $(DEB) $(ROOT)
	@scripts/need root
	@$(AS_ROOT) tests/root/demo $(ROOT) $(DEB)

test: test-unit test-fuzz test-system

test-all: override PYTEST_FLAGS += --thorough --allocation-step=4
test-all: test

# The package is built from a copy without the tests.
-include tests/fuzz/fuzz.mk

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_EXTRAS := $(addprefix useradm/dashboard/,order.c screen/key_guard.c screen/safe_text.c) \
	useradm/copy/git_index.c useradm/snapshots/list.c useradm/util/quantity.c useradm/grants/examples.c shims/host/payload.c
SANITIZERS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

$(BUILD)/unit/%: tests/unit/%.c $(wildcard tests/unit/*.h) $(call objects,$(UNIT_EXTRAS)) $(LIB)
	@mkdir -p $(@D)
	$(COMPILE) $(filter %.c %.o,$^) $(LIB) $(LIBRARIES) $(UNIT_LIBRARIES) -lcmocka -o $@

$(BUILD)/unit/test_dashboard_keys: UNIT_LIBRARIES := -lncursesw -ltinfo
$(BUILD)/unit/test_dashboard_keys: $(call objects,useradm/dashboard/screen/% useradm/util/cells.c,%/main.c)

.PHONY: run-unit
run-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test-unit:
	scripts/need build unit
	$(MAKE) -s -j$(shell nproc) run-unit
	$(MAKE) -s -j$(shell nproc) run-unit BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZERS)'

$(NPM_LAYER): tests/root/npm-packages tests/root/fetch-npm
	scripts/need npm
	tests/root/fetch-npm $@

test-system: $(DEB) $(ROOT) $(NPM_LAYER)
	scripts/need build root test
	$(AS_ROOT) $(PYTHON) -m pytest tests/system -n $(WORKERS) --root=$(ROOT) --deb=$(DEB) $(PYTEST_FLAGS)

$(GUEST)/disk: tests/root/packages tests/vm/packages tests/vm/build tests/vm/job.service
	scripts/need root vm
	$(AS_ROOT) tests/vm/build $(@D)

$(GUEST)-wsl-kernel: tests/vm/wsl/kernel.config tests/vm/wsl/build-kernel
	scripts/need kernel
	tests/vm/wsl/build-kernel $@

# PYTEST_FLAGS goes to each of the suites.
VM_SUITES := system guest reboot wsl
test-vm: $(DEB) $(ROOT) $(GUEST)/disk $(if $(filter wsl,$(VM_SUITES)),$(GUEST)-wsl-kernel)
	scripts/need root vm
	$(AS_ROOT) tests/vm/run $(GUEST) $(ROOT) $(DEB) '$(VM_SUITES)' $(PYTEST_FLAGS)

bench: $(DEB) $(ROOT)
	scripts/need build root bench
	$(AS_ROOT) $(PYTHON) -m tests.bench --root=$(ROOT) --deb=$(DEB) $(BENCH_FLAGS)

SOAK_SECONDS ?= 600
soak: $(DEB) $(ROOT)
	scripts/need build root test
	$(AS_ROOT) env SOAK_SECONDS=$(SOAK_SECONDS) $(PYTHON) -m pytest tests/system/soak.py -s --root=$(ROOT) --deb=$(DEB)

# Warnings change no code, so this leaves the usual package for the tests.
strict:
	rm -f $(DEB)
	DEB_CFLAGS_APPEND='-Werror -Wconversion -fanalyzer' $(MAKE) deb
	scripts/need lint
	/usr/bin/mypy --strict --cache-dir=$(BUILD)/mypy scripts/check-includes

lint: $(DEB) | $(SUDO_HEADER)
	scripts/need build lint
	$(MAKE) -s -j$(shell nproc) $(PLUGINS) $(BUILD)/pam_useradm.so $(BUILD)/shield
	scripts/lint $(LANGUAGE)
	scripts/privileged-lines $(BUILD) 7000
	lintian --allow-root --display-info --pedantic --fail-on error,warning,info,pedantic $(DEB)

format:
	scripts/need lint
	scripts/lint --fix

# The throwaway roots and the guest stay; tests/root/delete removes them, after looking for mounts.
clean:
	rm -rf $(filter-out build/root $(NPM_LAYER) $(GUEST)%,$(wildcard $(BUILD)/*))
