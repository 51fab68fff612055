# make build     bin/reckon
# make dist      static binaries for Linux, macOS and Windows, with their checksums, in dist/
# make test      everything that CI runs; installs missing servers, clients and linters under .tools
# make test-all  the tests again with the slow ones: MySQL, Sentinel, Redis Cluster, more faults, make dist
# make cluster   Kafka, Redis, a database and two nodes on loopback; DATABASE=mariadb or mysql for another
# make lint      the linters alone
# make fuzz      each fuzz target for FUZZTIME
# make soak      every op under random faults, for DURATION and at least FAULTS; SEED repeats a run's draws
# make breaks    breaks each promise on purpose, and expects a short soak to name it
# make bench     reckon against its peers, into docs/performance.md; ROWS=1,4-6 picks rows, and BENCHFLAGS=-help lists the rest

FUZZTIME ?= 10s
DATABASE ?= postgres
DURATION ?= 30m
FAULTS ?= 500
SEED ?= 0

# With its default shell, make 3.81 looks programs up on the PATH that it started with.
SHELL := bash
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# As the binary is built. It also lets the tests and the linters share one set of compiled packages.
export CGO_ENABLED := 0

# The packages whose own tests run goroutines against each other.
CONCURRENT := . ./embedded $(addprefix ./internal/,access buffer centre front/httpapi front/resp ledger relay watch)

.PHONY: build dist test test-all cluster lint fuzz soak breaks bench servers
.NOTPARALLEL:

build:
	go build -trimpath -o bin/reckon ./cmd/reckon

dist:
	scripts/dist.sh

test: servers lint
	scripts/tools.sh chromium
	go test -tags external -parallel 4 ./...
	CGO_ENABLED=1 go test -race $(CONCURRENT)

test-all: servers
	scripts/tools.sh mysql chromium
	go test -tags external,all -parallel 4 -timeout 40m ./...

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

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

soak:
	@test "$$(uname)" = Linux || { echo "make soak needs Linux" >&2; exit 1; }
	@scripts/tools.sh redis $(DATABASE)
	@scripts/kafka.sh
	go test -tags external -v -count 1 -timeout 0 -run '^TestSoak$$' ./test/soak \
		-seed $(SEED) -duration $(DURATION) -faults $(FAULTS) -database $(DATABASE)

breaks:
	@scripts/tools.sh postgres
	go test -tags external,all -v -count 1 -timeout 30m -run '^TestEachBrokenPromiseIsNamed$$' ./test/soak

bench: servers
	@go run ./bench -report docs $(if $(ROWS),-rows $(ROWS)) $(BENCHFLAGS)

servers:
	@scripts/tools.sh redis valkey mariadb postgres rabbitmq
	@scripts/kafka.sh
