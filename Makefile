VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
HARNESS ?= scripted

# scripts/setup.sh leaves this link only where libgit2 1.5 and its binding are installed.
# 'make TAGS=' builds the git-only variant anywhere.
TAGS ?= $(shell test -e build/git2go/go.mod && echo libgit2)
GO_BUILD = go build -trimpath -tags '$(TAGS)' -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build setup demo test test-agents lint clean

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

test: setup
	@scripts/test.sh

test-agents: setup
	@scripts/test-agents.sh

lint: setup
	@scripts/lint.sh

clean:
	rm -rf bin build dist
