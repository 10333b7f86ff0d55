# Tools that the machine lacks go into .tools/. `env` makes the shell, not make, search PATH.
export PATH := $(CURDIR)/.tools/bin:$(PATH)
BUN := env bun

.PHONY: demo test check setup pack release check-release gpu-kit clean

demo: setup
	@$(BUN) run screen fixtures/demo_master.h5 --semiangle 25
	@echo 'Next: export PATH="$$PWD/.tools/bin:$$PATH" makes stemkit a command, and docs/tutorial.md goes on from there.'

test: setup
	@sh scripts/setup-tests.sh
	$(BUN) test --parallel --timeout 600000

check: setup
	$(BUN) run check
	@sh scripts/setup-tests.sh
	.tools/python/bin/ruff check
	.tools/python/bin/mypy --ignore-missing-imports bench/peers scripts python/stemkit
	.tools/python/bin/mypy --ignore-missing-imports --disallow-untyped-defs bench/simulators

setup:
	@sh scripts/setup.sh

# These cross-build. PLATFORMS="linux-x64 windows-x64" makes only some.
pack: setup
	@$(BUN) scripts/release/prepack.ts --cross-build $(PLATFORMS)
	$(BUN) pm pack

release: setup
	@$(BUN) scripts/release/main.ts $(PLATFORMS)

check-release: setup
	@$(BUN) scripts/release/check.ts $(PLATFORMS)

gpu-kit: setup
	@$(BUN) scripts/release/gpu-kit.ts

clean:
	rm -rf .tools dist node_modules prebuilt release demo_screen
