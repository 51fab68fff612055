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
    # Imports point one way: fronts and back ends depend on the core, never the reverse.
    depguard:
      rules:
        core:
          files:
            - "${base-path}/*.go"
            - "**/internal/{op,config,cell,table,count,ledger,buffer,node}/**"
            - "!$test"
          deny:
            - pkg: github.com/reckon/reckon/internal/front
              desc: fronts call the core, never the reverse
            - pkg: github.com/reckon/reckon/internal/store
              desc: the core owns the Store interface and knows no back end
            - pkg: github.com/cockroachdb/pebble
              desc: only internal/store/pebble links Pebble
        fronts:
          files:
            - "**/internal/front/**"
            - "!$test"
          deny:
            - pkg: github.com/reckon/reckon/internal/count
              desc: a front reaches the counts through the node
            - pkg: github.com/reckon/reckon/internal/store
              desc: a front reaches the counts through the node
        product:
          files:
            - "!$test"
            - "!${base-path}/test/**"
            - "!${base-path}/bench/**"
          deny:
            - pkg: github.com/reckon/reckon/test
              desc: test support stays out of the product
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
      - comments
      - std-error-handling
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
