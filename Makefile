VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
HARNESS ?= scripted
PREFIX ?= $(HOME)/.local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# A shell may leave the ~ in PREFIX=~/x as it is.
INSTALL_DIR = $(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(patsubst ~%,$(HOME)%,$(PREFIX)),$(PREFIX))

# The default variant links libgit2 where version 1.5 is installed.
# 'make TAGS=' builds the git-only variant anywhere.
TAGS ?= $(shell . scripts/lib.sh && has_libgit2 && echo libgit2)
GO_BUILD = go build -trimpath -tags '$(TAGS)' -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build setup demo demo-web test test-matrix test-race test-agents test-forge test-install test-fleet test-web simulate torture bench lint docs install uninstall dist clean

build: setup
	@$(MAKE) --no-print-directory bin/git-ddx

# A make of its own, so that TAGS is read after set-up. Go decides what needs rebuilding.
.PHONY: bin/git-ddx
bin/git-ddx:
	$(GO_BUILD) -o $@ ./cmd/git-ddx
	@ln -sf git-ddx bin/ddx

setup:
	@scripts/setup.sh

demo: build
	@scripts/demo.sh '$(HARNESS)'

demo-web: build
	@go run -trimpath ./scripts/web/demo

test: setup
	@scripts/test.sh default

test-matrix: setup
	@scripts/test.sh git-only new-git

test-race: setup
	@scripts/test.sh race

test-agents: setup
	@scripts/test-agents.sh

test-forge: setup
	@scripts/test-forge.sh

test-install: setup
	@scripts/test-install.sh

test-fleet: build
	@scripts/test-fleet.sh

test-web: build
	@scripts/test-web.sh

# Each sequence has about 250 steps. Without a SEED, each run has a new one.
STEPS ?= 1000000

simulate:
	go test -trimpath -count=1 -timeout 0 ./exec/simulation -v -run TestThePromisesHold \
		-rapid.checks=$$(($(STEPS) / 240 + 1)) -rapid.seed=$(if $(filter file,$(origin SEED)),0,$(SEED))

KILLS ?= 1000
SEED ?= 1
SANDBOX ?= both

torture: build
	go run -trimpath ./scripts/torture -kills $(KILLS) -seed $(SEED) -sandbox $(SANDBOX)
	go run -trimpath ./scripts/torture -without-pin -seed $(SEED)

bench: build
	go run -trimpath ./scripts/bench $(BENCH)

lint: setup
	@scripts/lint.sh

docs: build
	bin/git-ddx manual >docs/commands.md

install: build
	@scripts/install.sh bin/git-ddx '$(INSTALL_DIR)'
	@echo "Installed git-ddx and ddx in $(INSTALL_DIR)/bin."
	@case ":$$PATH:" in *':$(INSTALL_DIR)/bin:'*) ;; *) [ -n '$(DESTDIR)' ] || echo "Add that folder to PATH, so that git finds it." ;; esac

uninstall:
	@scripts/uninstall.sh '$(INSTALL_DIR)'

dist: build
	@scripts/dist.sh '$(VERSION)' $(PLATFORMS)

clean:
	rm -rf bin build dist
