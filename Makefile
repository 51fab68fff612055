# make build   bin/reckon
# make dist    static binaries for Linux, macOS and Windows, with their checksums, in dist/
# make test    everything that CI runs; installs missing servers, clients and linters under .tools
# make test-all  those tests, and the slow ones: MySQL, Redis Sentinel and Cluster, long fault runs
# make cluster Kafka, Redis, a database and two nodes on loopback; DATABASE=mariadb or mysql for another
# make lint    the linters alone
# make fuzz    each fuzz target for FUZZTIME
# make bench   reckon against Redis and Valkey; ROWS=1,2 picks rows, and BENCHFLAGS=-help lists the rest

FUZZTIME ?= 10s
DATABASE ?= postgres

# With its default shell, make 3.81 looks programs up on the PATH that it started with.
SHELL := bash
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build dist test test-all cluster lint cross fuzz bench servers
.NOTPARALLEL:

build:
	CGO_ENABLED=0 go build -trimpath -o bin/reckon ./cmd/reckon

dist:
	scripts/dist.sh

test: servers lint cross
	scripts/tools.sh chromium
	go test -tags external ./...
	go test -race . ./embedded/... ./internal/...

test-all: servers
	scripts/tools.sh mysql chromium
	go test -tags external,all -timeout 40m ./...

cluster:
	@scripts/tools.sh redis $(DATABASE)
	@scripts/kafka.sh
	@go run ./test/devcluster -database $(DATABASE)

lint:
	scripts/tools.sh golangci-lint shellcheck
	go vet -tags external,all ./...
	golangci-lint run
	shellcheck .ci/run scripts/*.sh
	$(MAKE) -C test/clients install lint
	$(MAKE) -C internal/front/web lint

cross:
	for target in linux/amd64 darwin/arm64 windows/amd64; do \
		CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} go build -o /dev/null ./cmd/reckon || exit; \
	done

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

bench: servers
	@go run ./bench $(if $(ROWS),-rows $(ROWS)) $(BENCHFLAGS)

servers:
	@scripts/tools.sh redis valkey mariadb postgres rabbitmq
	@scripts/kafka.sh
