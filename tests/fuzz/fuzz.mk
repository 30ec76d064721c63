# Included by the Makefile. The product's own sources, built once more with clang's sanitizers.
FUZZ := $(BUILD)/fuzz
FUZZ_FLAGS := -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS := 600
# No target calls into these.
UNFUZZED := pam_module/% %/dispatcher.c %/launch.c %/shield.c \
	$(addprefix shims/,inner/% containers/% drivefs/% transport/%) \
	$(addprefix useradm/,decider/% snapshots/worker/%)
FUZZED := $(filter-out $(UNFUZZED),$(SOURCES))
FUZZ_OWN := $(wildcard tests/fuzz/*.c tests/fuzz/targets/*.c)
FUZZ_WRAPPED := $(sort $(shell grep -o '__wrap_[a-z_]*' tests/fuzz/outside.c))

# Optimizing triples the time to compile, and the targets spend most of theirs in lib/.
$(FUZZ)/obj/lib/%.o $(FUZZ)/obj/tests/%.o: OPTIMIZED := -O1

# Separate programs may have functions of the same name, and here they are linked together.
$(FUZZ)/obj/shims/%.o: RENAMED := -Dstep_run=shim_step_run
$(FUZZ)/obj/useradm/localhostd/%.o: RENAMED := $(foreach name,loop_open loop_close streams_open,-D$(name)=localhostd_$(name))

# Each program's main() gets a name of its own, as libFuzzer has the real one.
$(FUZZ)/obj/%.o: %.c tests/fuzz/fuzz.mk | $(SUDO_HEADER)
	@mkdir -p $(@D)
	clang $(LANGUAGE) $(FUZZ_FLAGS) $(OPTIMIZED) -fsanitize=fuzzer-no-link \
		-Dmain=$(subst -,_,$(subst /,_,$*)) $(RENAMED) -MMD -MP -c $< -o $@

-include $(patsubst %.c,$(FUZZ)/obj/%.d,$(FUZZED) $(FUZZ_OWN))

$(FUZZ)/product.a: $(FUZZED:%.c=$(FUZZ)/obj/%.o)
	rm -f $@ && $(AR) rcsT $@ $^

$(FUZZ)/fuzzer: $(FUZZ_OWN:%.c=$(FUZZ)/obj/%.o) $(FUZZ)/product.a
	clang $(FUZZ_FLAGS) -fsanitize=fuzzer $^ $(FUZZ_WRAPPED:__wrap_%=-Xlinker --wrap=%) \
		$(LIBRARIES) -lpam -lcrypt -lmnl -lresolv -o $@

.PHONY: fuzzer test-fuzz fuzz
fuzzer:
	scripts/need build fuzz
	$(MAKE) -s -j$(shell nproc) $(FUZZ)/fuzzer

test-fuzz: fuzzer
	$(PYTHON) -m tests.fuzz $(FUZZ) $(FUZZ_TARGETS)

fuzz: fuzzer
	$(PYTHON) -m tests.fuzz $(FUZZ) --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)
