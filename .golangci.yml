version: "2"

run:
  build-tags: [external, all]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - godox
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  settings:
    # The layers of CONTRIBUTING.md. Of this module, a package may import only
    # what its layer allows. Tests, test/ and bench/ may import anything.
    depguard:
      rules:
        # The command wires everything together, so its rule also gives each package its short name.
        command:
          files: ["${base-path}/cmd/reckon/*.go", "!$test"]
          <<: &ours
            list-mode: lax
            deny: [{pkg: github.com/reckon/reckon, desc: imports point down the layers in .golangci.yml}]
          allow:
            - &backup github.com/reckon/reckon/internal/backup$
            - &cell github.com/reckon/reckon/internal/cell$
            - &config github.com/reckon/reckon/internal/config$
            - &format github.com/reckon/reckon/internal/format$
            - &op github.com/reckon/reckon/internal/op$
            - &sketch github.com/reckon/reckon/internal/sketch$
            - &socket github.com/reckon/reckon/internal/socket$
            - &table github.com/reckon/reckon/internal/table$
            - &trust github.com/reckon/reckon/internal/trust$
            - &upkeep github.com/reckon/reckon/internal/upkeep$
            - &version github.com/reckon/reckon/internal/version$
            - &wire github.com/reckon/reckon/internal/wire$
            - &count github.com/reckon/reckon/internal/count$
            - &draft github.com/reckon/reckon/internal/draft$
            - &access github.com/reckon/reckon/internal/access$
            - &buffer github.com/reckon/reckon/internal/buffer$
            - &centre github.com/reckon/reckon/internal/centre$
            - &ledger github.com/reckon/reckon/internal/ledger$
            - &node github.com/reckon/reckon/internal/node$
            - &receive github.com/reckon/reckon/internal/receive$
            - &relay github.com/reckon/reckon/internal/relay$
            - &remote github.com/reckon/reckon/internal/remote$
            - &watch github.com/reckon/reckon/internal/watch$
            - &kafka github.com/reckon/reckon/internal/kafka$
            - &queue github.com/reckon/reckon/internal/mirror/queue$
            - &redis github.com/reckon/reckon/internal/redis$
            - &pebble github.com/reckon/reckon/internal/store/pebble$
            - &sql github.com/reckon/reckon/internal/store/sql$
            - &mirror github.com/reckon/reckon/internal/mirror$
            - &strong github.com/reckon/reckon/internal/strong$
            - &transfer github.com/reckon/reckon/internal/transfer$
            - &worker github.com/reckon/reckon/internal/worker$
            - &clustered github.com/reckon/reckon/internal/clustered$
            - &edge github.com/reckon/reckon/internal/edge$
            - &standalone github.com/reckon/reckon/internal/standalone$
            - &httpapi github.com/reckon/reckon/internal/front/httpapi$
            - &resp github.com/reckon/reckon/internal/front/resp$
            - &web github.com/reckon/reckon/internal/front/web$
            - &load github.com/reckon/reckon/internal/load$
        examples:
          files: ["${base-path}/examples/**", "!$test"]
          <<: *ours
          allow:
            - &reckon github.com/reckon/reckon$
            - github.com/reckon/reckon/cluster$
            - github.com/reckon/reckon/embedded$
        openers:
          files: ["${base-path}/{cluster,embedded}/*.go", "!$test"]
          <<: *ours
          allow: [*reckon, *config, *clustered, *standalone]
        # The root package, which links no driver since the core has none.
        client:
          files: ["${base-path}/*.go", "!$test"]
          <<: *ours
          allow: [*config, *op, *buffer, *relay, *remote]
        # A front holds no counting rule, and reaches the counts only through the node.
        fronts:
          files: ["${base-path}/internal/{front/httpapi,front/resp,front/web}/*.go", "!$test"]
          <<: *ours
          allow: [*config, *op, *socket, *version, *wire, *access, *centre, *node, *watch, *transfer, *web]
        engines:
          files: ["${base-path}/internal/{clustered,edge,standalone}/*.go", "!$test"]
          <<: *ours
          allow: [*backup, *cell, *config, *format, *op, *sketch, *socket, *table, *trust, *upkeep, *version, *wire, *count,
                  *draft, *buffer, *ledger, *node, *receive, *relay, *remote, *kafka, *redis, *pebble, *sql, *strong, *worker]
        services:
          files: ["${base-path}/internal/{mirror,strong,transfer,worker}/*.go", "!$test"]
          <<: *ours
          allow: [*backup, *cell, *config, *format, *op, *sketch, *socket, *table, *trust, *upkeep, *version, *wire, *count,
                  *draft, *ledger, *node, *receive, *kafka, *queue, *redis, *sql]
        back-ends:
          files: ["${base-path}/internal/{kafka,mirror/queue,redis,store/pebble,store/sql}/*.go", "!$test"]
          <<: *ours
          allow: [*backup, *cell, *config, *format, *op, *sketch, *socket, *table, *trust, *upkeep, *version, *wire, *count,
                  *ledger, *relay, *kafka, *redis]
        core:
          files: ["${base-path}/internal/{access,buffer,centre,ledger,node,receive,relay,remote,watch}/*.go", "!$test"]
          <<: *ours
          allow: [*backup, *cell, *config, *format, *op, *sketch, *socket, *table, *trust, *upkeep, *version, *wire, *count,
                  *draft, *access, *buffer, *node, *relay]
        apply-step:
          files: ["${base-path}/internal/{count,draft}/*.go", "!$test"]
          <<: *ours
          allow: [*cell, *config, *format, *op, *sketch, *count]
        vocabulary:
          files: ["${base-path}/internal/{backup,cell,config,format,op,sketch,socket,table,trust,upkeep,version,wire}/*.go", "!$test"]
          <<: *ours
          allow: [*cell, *config, *format, *op]
        load-generator:
          files: ["${base-path}/internal/load/*.go", "!$test"]
          <<: *ours
          allow: [*socket]

        unplaced:
          files:
            - $all
            - "!$test"
            - "!${base-path}/*.go"
            - "!${base-path}/{bench,examples,test}/**"
            - "!${base-path}/{cluster,cmd/reckon,embedded,internal/load}/*.go"
            - "!${base-path}/internal/{front/httpapi,front/resp,front/web}/*.go"
            - "!${base-path}/internal/{clustered,edge,standalone}/*.go"
            - "!${base-path}/internal/{mirror,strong,transfer,worker}/*.go"
            - "!${base-path}/internal/{kafka,mirror/queue,redis,store/pebble,store/sql}/*.go"
            - "!${base-path}/internal/{access,buffer,centre,ledger,node,receive,relay,remote,watch}/*.go"
            - "!${base-path}/internal/{count,draft}/*.go"
            - "!${base-path}/internal/{backup,cell,config,format,op,sketch,socket,table,trust,upkeep,version,wire}/*.go"
          list-mode: strict
          allow: [none] # a new package imports nothing, and nothing imports it, until it is given a layer here

        drivers:
          files:
            - $all
            - "!$test"
            - "!${base-path}/{bench,examples,test}/**"
            - "!${base-path}/internal/{kafka,mirror,redis,store,transfer}/**"
          list-mode: lax
          allow: [github.com/cockroachdb/pebble/v2/vfs$]
          deny:
            - {pkg: github.com/cockroachdb/pebble, desc: &driver a driver stays behind its back end}
            - {pkg: github.com/go-sql-driver, desc: *driver}
            - {pkg: github.com/jackc, desc: *driver}
            - {pkg: github.com/rabbitmq, desc: *driver}
            - {pkg: github.com/redis, desc: *driver}
            - {pkg: github.com/twmb, desc: *driver}
    errcheck:
      exclude-functions:
        - (net.Conn).SetDeadline
        - (net.Conn).SetReadDeadline
        - (net.Conn).SetWriteDeadline
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets:
      - std-error-handling
    rules:
      # revive still asks each package for its opening comment. A name gets one only if it needs one.
      - linters: [revive]
        text: "^exported: (exported .* should have comment|comment on exported .* should be of the form)"
    paths:
      - node_modules

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/reckon/reckon]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
