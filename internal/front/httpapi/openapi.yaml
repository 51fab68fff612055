openapi: 3.0.3
info:
  title: reckon
  version: "1"
  description: >-
    Durable counters. Bodies are JSON objects in UTF-8, of at most 16 MiB. A member or query parameter that is
    unknown, repeated or null is refused. Every error is a problem (RFC 9457) with a stable `code`.
servers:
  - url: /
security:
  - token: []
  - {}

paths:
  /v1/add:
    post:
      operationId: add
      summary: Add to a counter or a field
      description: >-
        An unknown key starts from 0.
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Add"}
      responses:
        "200": {$ref: "#/components/responses/Value"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/set:
    post:
      operationId: set
      summary: Store a counter or a field
      description: >-
        Without `ttl` the key keeps its expiry. A key of another kind is refused, not replaced.
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Set"}
      responses:
        "200": {$ref: "#/components/responses/Value"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/delete:
    post:
      operationId: delete
      summary: Delete a key of any kind, or one field
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Delete"}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/expire:
    post:
      operationId: expire
      summary: Set or remove a key's expiry
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Expire"}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/counts:
    get:
      operationId: getCounts
      summary: Read several keys at one moment
      description: A caller without a token may name up to 500 public keys, each once.
      parameters:
        - name: key
          in: query
          required: true
          schema: {$ref: "#/components/schemas/Keys"}
        - name: field
          in: query
          schema: {$ref: "#/components/schemas/Field"}
        - name: member
          in: query
          schema: {$ref: "#/components/schemas/Member"}
        - name: max_age
          in: query
          schema: {$ref: "#/components/schemas/MaxAge"}
        - {$ref: "#/components/parameters/Numbers"}
      responses:
        "200": {$ref: "#/components/responses/Counts"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: postCounts
      summary: Read more keys than fit a URL
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CountsQuery"}
      responses:
        "200": {$ref: "#/components/responses/Counts"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/view:
    post:
      operationId: view
      summary: Count a view and its visitor
      description: >-
        Adds 1, unless the visitor was counted within the rule's `repeat_window`.
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/View"}
      responses:
        "200": {$ref: "#/components/responses/Viewed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/visitors:
    get:
      operationId: visitors
      summary: Count distinct visitors
      description: >-
        Without dates, of all time. A range is the union of its days.
      parameters:
        - name: key
          in: query
          required: true
          schema: {$ref: "#/components/schemas/Key"}
        - name: field
          in: query
          schema: {$ref: "#/components/schemas/Field"}
        - name: from
          in: query
          schema: {$ref: "#/components/schemas/From"}
        - name: to
          in: query
          schema: {$ref: "#/components/schemas/To"}
        - {$ref: "#/components/parameters/Numbers"}
      responses:
        "200": {$ref: "#/components/responses/Visitors"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/members/add:
    post:
      operationId: addMember
      summary: Add a member to a set
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/MembersAdd"}
      responses:
        "200": {$ref: "#/components/responses/Membership"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/members/remove:
    post:
      operationId: removeMember
      summary: Remove a member from a set
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/MembersRemove"}
      responses:
        "200": {$ref: "#/components/responses/Membership"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sketches/add:
    post:
      operationId: addToSketch
      summary: Add a member to a sketch
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SketchesAdd"}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/history:
    get:
      operationId: history
      summary: Read what was added in each day or hour
      description: >-
        The key's rule needs `history = true`.
      parameters:
        - name: key
          in: query
          required: true
          schema: {$ref: "#/components/schemas/Key"}
        - name: field
          in: query
          schema: {$ref: "#/components/schemas/Field"}
        - name: from
          in: query
          required: true
          schema: {$ref: "#/components/schemas/From"}
        - name: to
          in: query
          schema: {$ref: "#/components/schemas/To"}
        - name: step
          in: query
          schema: {type: string, enum: [day, hour], default: day}
        - {$ref: "#/components/parameters/Numbers"}
      responses:
        "200": {$ref: "#/components/responses/Points"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/top:
    get:
      operationId: top
      summary: List the largest counts under a prefix
      description: >-
        Needs a rule with `top = true`. A set ranks by its size. With dates, ranks what was added on those days.
      parameters:
        - name: prefix
          in: query
          required: true
          schema: {type: string, maxLength: 512}
        - name: field
          in: query
          schema: {$ref: "#/components/schemas/Field"}
        - name: from
          in: query
          schema: {$ref: "#/components/schemas/From"}
        - name: to
          in: query
          schema: {$ref: "#/components/schemas/To"}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 10000, default: 10}
        - {$ref: "#/components/parameters/Numbers"}
      responses:
        "200": {$ref: "#/components/responses/Top"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/watch:
    get:
      operationId: watch
      summary: Follow counts as they change
      description: >-
        Server-sent events: a `count` for each key at once, and then when it changes. Its data has `key`, any `field`,
        `value` and perhaps `stale`. A count that cannot be read gives a `problem`, with a `code` in place of the value.
        A `ping` comes every 15 seconds.
      parameters:
        - name: key
          in: query
          required: true
          schema: {type: array, maxItems: 500, items: {$ref: "#/components/schemas/Key"}}
        - name: field
          in: query
          description: Each belongs to the `key` just before it.
          schema: {type: array, items: {$ref: "#/components/schemas/Field"}}
        - {$ref: "#/components/parameters/Numbers"}
      responses:
        "200":
          description: A stream of events.
          content:
            text/event-stream:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/keys:
    get:
      operationId: keys
      summary: List keys in byte order
      description: >-
        A page may be short, or empty. Go on until one has no `cursor`.
      parameters:
        - name: prefix
          in: query
          schema: {type: string, maxLength: 512}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 10000, default: 100}
        - name: cursor
          in: query
          schema: {type: string}
      responses:
        "200":
          description: A page of keys.
          content:
            application/json:
              schema:
                type: object
                required: [keys]
                properties:
                  cursor: {type: string}
                  keys:
                    type: array
                    items:
                      type: object
                      required: [key, kind]
                      properties:
                        key: {type: string}
                        kind: {type: string, enum: [counter, hash, set, sketch]}
                        not_text: {type: boolean, description: "The key is not UTF-8, and `key` is only a likeness."}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rules:
    get:
      operationId: rules
      summary: Give the server's date, and what the rules for the caller's keys keep
      responses:
        "200":
          description: The rules, in the order of their prefixes.
          content:
            application/json:
              schema:
                type: object
                required: [timezone, today, rules]
                properties:
                  timezone: {type: string}
                  today: {type: string, format: date}
                  rules:
                    type: array
                    items:
                      type: object
                      required: [prefix, class, top, visitor_days]
                      properties:
                        prefix: {type: string}
                        class: {type: string, enum: [strong, eventual, buffered]}
                        top: {type: boolean}
                        history_days: {type: integer, description: "Days kept before today; left out if there is no history."}
                        visitor_days: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /v1/holds:
    get:
      operationId: holds
      summary: Read one hold, or list the open ones
      description: >-
        With `id`, gives that hold in any state. Without, lists open holds, soonest to expire first.
      parameters:
        - name: id
          in: query
          schema: {$ref: "#/components/schemas/HoldID"}
        - name: state
          in: query
          schema: {type: string, enum: [held]}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 10000, description: 100 if left out.}
        - name: cursor
          in: query
          schema: {type: string, description: From the page before.}
        - {$ref: "#/components/parameters/Numbers"}
      responses:
        "200": {$ref: "#/components/responses/Holds"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: hold
      summary: Reserve changes for a time
      description: >-
        All or nothing, on strong keys. A repeat gets the hold's present state.
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Hold"}
      responses:
        "200": {$ref: "#/components/responses/Held"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/holds/confirm:
    post:
      operationId: confirm
      summary: Make a hold final
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Confirm"}
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/holds/cancel:
    post:
      operationId: cancel
      summary: Undo a hold
      description: >-
        A cancel that comes before its hold makes that hold fail.
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Cancel"}
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/batch:
    post:
      operationId: batch
      summary: Run several writes in order
      description: >-
        Each op succeeds or is refused by itself, unless the batch is atomic. If any op is malformed, none is run.
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Batch"}
      responses:
        "200": {$ref: "#/components/responses/Results"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/import:
    post:
      operationId: import
      summary: Try or apply one batch of an import
      description: >-
        For `reckon import`, which makes the body: a line of JSON with the batch's `version` and options, and up to 4,096
        rows in binary. It is harmless to send a batch again.
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: What became of the rows, or in a dry run what would.
          content:
            application/json:
              schema:
                type: object
                required: [changed, unchanged, lower, own, refused]
                additionalProperties: false
                properties:
                  changed: {type: integer}
                  unchanged: {type: integer}
                  lower: {type: integer, description: "Left alone, since an earlier import brought more."}
                  own: {type: integer, description: "Left out, since this server counted their keys itself."}
                  refused: {type: integer}
                  problems:
                    type: array
                    description: The first 20 refused rows.
                    items:
                      type: object
                      required: [line, code, detail]
                      properties:
                        line: {type: integer}
                        code: {type: string}
                        detail: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/export:
    get:
      operationId: export
      summary: Give all that is kept as JSON Lines
      description: >-
        A head, a line for each fact, and a tail with their number and checksum. `reckon import` takes it whole.
      parameters:
        - name: prefix
          in: query
          schema: {type: string, maxLength: 512}
      responses:
        "200":
          description: A stream. If it fails midway, the connection is cut.
          content:
            application/jsonl: {}
        default: {$ref: "#/components/responses/Problem"}
  /v1/export.csv:
    get:
      operationId: exportCSV
      summary: Give the totals as CSV
      description: >-
        The columns are `key`, `field`, `value`, `kind` and an empty one whose heading names the server. No cell is a formula.
      parameters:
        - name: prefix
          in: query
          schema: {type: string, maxLength: 512}
      responses:
        "200":
          description: A stream. If it fails midway, the connection is cut.
          content:
            text/csv: {}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backup:
    get:
      operationId: backup
      summary: Give a consistent copy of all counts
      description: >-
        `reckon restore` makes a data directory of it.
      responses:
        "200":
          description: A stream. If it fails midway, the connection is cut.
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Problem"}
  /v1/status:
    get:
      operationId: status
      summary: Describe the node
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/relay:
    get:
      operationId: relayGreeting
      summary: Give a relay the rules, the instance id and the number of partitions
      description: The calls under this path are for reckon's Go client and its edges. Their bodies carry a version of their own.
      parameters:
        - {name: Reckon-Edge, in: header, schema: {type: string}, description: "An edge's name and backlog, for the status."}
      responses:
        "200":
          description: The greeting
          content:
            application/json:
              schema:
                type: object
                properties:
                  version: {type: integer}
                  instance: {type: string}
                  partitions: {type: integer}
                  rules: {type: object}
                  rules_version: {type: string}
                  edge: {type: boolean}
                  epoch: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/relay/send:
    post:
      operationId: relaySend
      summary: Make a relay's batch durable, once
      requestBody: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: The reply, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/relay/read:
    post:
      operationId: relayRead
      summary: Give a relay the cells that some ops read
      requestBody: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: The reply, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/relay/run:
    post:
      operationId: relayRun
      summary: Run a relay's strong ops, once
      requestBody: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: The reply, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: health
      summary: Say that the process is serving
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: readiness
      summary: Say whether the node takes writes
      description: >-
        If it does not, the reply is a 503, whose `detail` says why to a caller that may read the status. A cluster's
        process stays ready through an outage of Kafka, Redis or SQL.
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Give metrics to Prometheus
      responses:
        "200": {$ref: "#/components/responses/Metrics"}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: describe
      summary: Give this file
      responses:
        "200": {$ref: "#/components/responses/OpenAPI"}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed if the server was started with a token.

  parameters:
    Numbers:
      name: numbers
      in: query
      description: With `string`, the reply's numbers are strings, which JavaScript does not round.
      schema: {type: string, enum: [number, string], default: number}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: Another spelling of `id`. If both are given, they must be equal.
      schema: {$ref: "#/components/schemas/ID"}

  responses:
    Value:
      description: The number after the write.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Value"}
    Changed:
      description: Whether the write changed anything.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Changed"}
    Counts:
      description: One count for each key, in the request's order.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Counts"}
    Viewed:
      description: The count, and whether this view added to it.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Viewed"}
    Visitors:
      description: The number of distinct visitors.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Visitors"}
    Membership:
      description: Whether the set changed, and its size.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Membership"}
    Points:
      description: One point for each day or hour, zeros included.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Points"}
    Top:
      description: The counts, largest first.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Top"}
    Held:
      description: The hold's state, and what each of its counters showed once it was made.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Held"}
    State:
      description: The hold's state.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/State"}
    Holds:
      description: One hold, or a page of open holds.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Holds"}
    Results:
      description: One result for each op, in the request's order.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Results"}
    Status:
      description: The node's state. Totals count from its start.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
    OK:
      description: All is well.
      content:
        application/json:
          schema:
            type: object
            required: [ok]
            properties:
              ok: {type: boolean}
    Metrics:
      description: The Prometheus text format.
      content:
        text/plain:
          schema: {type: string}
    OpenAPI:
      description: This file.
      content:
        application/yaml:
          schema: {type: object}
    Problem:
      description: >-
        A refusal. Nothing was changed, unless `outcome` is `unknown`. With status 202 and the code `pending`, the write
        is in a cluster's log and will be applied, but its result is not known yet.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    Key: {type: string, minLength: 1, maxLength: 512, description: At most 512 bytes., example: "video:42"}
    Keys:
      type: array
      maxItems: 100000
      items: {$ref: "#/components/schemas/Key"}
    Field: {type: string, maxLength: 128, description: A field of the hash at the key. At most 128 bytes.}
    ID:
      type: string
      minLength: 1
      maxLength: 128
      description: For 24 hours, the same write with the same key and id gets the first reply and is not applied again.
    Integer:
      description: A signed 64-bit integer, as a number or as a string.
      oneOf:
        - {type: integer, format: int64}
        - {type: string, pattern: "^[-+]?[0-9]+$"}
    Delta:
      description: What to add; 1 if left out.
      allOf:
        - {$ref: "#/components/schemas/Integer"}
    Time: {type: string, format: date-time, description: When the counted event happened; now if left out.}
    TTL: {type: string, description: 'A duration of at least 1 ms, such as "15m" or "7d"; or "never".', example: 15m}
    Member: {type: string, maxLength: 512, description: At most 512 bytes., example: "user:7"}
    Visitor: {type: string, minLength: 1, description: A user id or an address. Only its hash is kept.}
    From: {type: string, format: date, description: "The first day, in the server's time zone."}
    To: {type: string, format: date, description: "The last day, included; today if left out. Needs `from`."}
    Stale: {type: boolean, description: Given if an outage kept the value from being brought up to date.}
    HoldID: {type: string, minLength: 1, maxLength: 128, description: The hold's name. It is unique to the server.}
    HoldTTL: {type: string, description: A duration from 1 ms to 30 days., example: 15m}
    HoldState: {type: string, enum: [held, confirmed, cancelled, expired]}
    Changes:
      type: array
      minItems: 1
      items: {$ref: "#/components/schemas/Change"}
    MaxAge: {type: string, description: How old an answer may be. A single node's is always fresh., example: 1s}

    Add:
      type: object
      additionalProperties: false
      required: [key]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        delta: {$ref: "#/components/schemas/Delta"}
        min: {$ref: "#/components/schemas/Integer"}
        max: {$ref: "#/components/schemas/Integer"}
        at: {$ref: "#/components/schemas/Time"}
        id: {$ref: "#/components/schemas/ID"}

    Set:
      type: object
      additionalProperties: false
      required: [key, value]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        value: {$ref: "#/components/schemas/Integer"}
        ttl: {$ref: "#/components/schemas/TTL"}
        id: {$ref: "#/components/schemas/ID"}

    Delete:
      type: object
      additionalProperties: false
      required: [key]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        id: {$ref: "#/components/schemas/ID"}

    Expire:
      type: object
      additionalProperties: false
      required: [key, ttl]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        ttl: {$ref: "#/components/schemas/TTL"}
        id: {$ref: "#/components/schemas/ID"}

    View:
      type: object
      additionalProperties: false
      required: [key]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        visitor: {$ref: "#/components/schemas/Visitor"}
        at: {$ref: "#/components/schemas/Time"}
        id: {$ref: "#/components/schemas/ID"}

    MembersAdd:
      type: object
      additionalProperties: false
      required: [key, member]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        member: {$ref: "#/components/schemas/Member"}
        at: {$ref: "#/components/schemas/Time"}
        id: {$ref: "#/components/schemas/ID"}

    MembersRemove:
      type: object
      additionalProperties: false
      required: [key, member]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        member: {$ref: "#/components/schemas/Member"}
        at: {$ref: "#/components/schemas/Time"}
        id: {$ref: "#/components/schemas/ID"}

    SketchesAdd:
      type: object
      additionalProperties: false
      required: [key, member]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        member: {type: string, description: Only its hash is kept.}
        id: {$ref: "#/components/schemas/ID"}

    Hold:
      type: object
      additionalProperties: false
      required: [id, ttl, changes]
      properties:
        id: {$ref: "#/components/schemas/HoldID"}
        ttl: {$ref: "#/components/schemas/HoldTTL"}
        changes: {$ref: "#/components/schemas/Changes"}

    Confirm:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/HoldID"}

    Cancel:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/HoldID"}

    Change:
      type: object
      additionalProperties: false
      required: [key, delta]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        delta: {$ref: "#/components/schemas/Integer"}
        min: {$ref: "#/components/schemas/Integer"}
        max: {$ref: "#/components/schemas/Integer"}

    AddOp:
      type: object
      additionalProperties: false
      required: [op, key]
      properties:
        op: {type: string, enum: [add]}
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        delta: {$ref: "#/components/schemas/Delta"}
        min: {$ref: "#/components/schemas/Integer"}
        max: {$ref: "#/components/schemas/Integer"}
        at: {$ref: "#/components/schemas/Time"}
        id: {$ref: "#/components/schemas/ID"}

    SetOp:
      type: object
      additionalProperties: false
      required: [op, key, value]
      properties:
        op: {type: string, enum: [set]}
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        value: {$ref: "#/components/schemas/Integer"}
        ttl: {$ref: "#/components/schemas/TTL"}
        id: {$ref: "#/components/schemas/ID"}

    DeleteOp:
      type: object
      additionalProperties: false
      required: [op, key]
      properties:
        op: {type: string, enum: [delete]}
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        id: {$ref: "#/components/schemas/ID"}

    ExpireOp:
      type: object
      additionalProperties: false
      required: [op, key, ttl]
      properties:
        op: {type: string, enum: [expire]}
        key: {$ref: "#/components/schemas/Key"}
        ttl: {$ref: "#/components/schemas/TTL"}
        id: {$ref: "#/components/schemas/ID"}

    ViewOp:
      type: object
      additionalProperties: false
      required: [op, key]
      properties:
        op: {type: string, enum: [view]}
        key: {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        visitor: {$ref: "#/components/schemas/Visitor"}
        at: {$ref: "#/components/schemas/Time"}
        id: {$ref: "#/components/schemas/ID"}

    MembersAddOp:
      type: object
      additionalProperties: false
      required: [op, key, member]
      properties:
        op: {type: string, enum: [members/add]}
        key: {$ref: "#/components/schemas/Key"}
        member: {$ref: "#/components/schemas/Member"}
        at: {$ref: "#/components/schemas/Time"}
        id: {$ref: "#/components/schemas/ID"}

    MembersRemoveOp:
      type: object
      additionalProperties: false
      required: [op, key, member]
      properties:
        op: {type: string, enum: [members/remove]}
        key: {$ref: "#/components/schemas/Key"}
        member: {$ref: "#/components/schemas/Member"}
        at: {$ref: "#/components/schemas/Time"}
        id: {$ref: "#/components/schemas/ID"}

    SketchesAddOp:
      type: object
      additionalProperties: false
      required: [op, key, member]
      properties:
        op: {type: string, enum: [sketches/add]}
        key: {$ref: "#/components/schemas/Key"}
        member: {type: string, description: Only its hash is kept.}
        id: {$ref: "#/components/schemas/ID"}

    HoldOp:
      type: object
      additionalProperties: false
      required: [op, id, ttl, changes]
      properties:
        op: {type: string, enum: [hold]}
        id: {$ref: "#/components/schemas/HoldID"}
        ttl: {$ref: "#/components/schemas/HoldTTL"}
        changes: {$ref: "#/components/schemas/Changes"}

    ConfirmOp:
      type: object
      additionalProperties: false
      required: [op, id]
      properties:
        op: {type: string, enum: [confirm]}
        id: {$ref: "#/components/schemas/HoldID"}

    CancelOp:
      type: object
      additionalProperties: false
      required: [op, id]
      properties:
        op: {type: string, enum: [cancel]}
        id: {$ref: "#/components/schemas/HoldID"}

    Batch:
      type: object
      additionalProperties: false
      required: [ops]
      properties:
        ops:
          type: array
          maxItems: 100000
          items:
            oneOf:
              - {$ref: "#/components/schemas/AddOp"}
              - {$ref: "#/components/schemas/SetOp"}
              - {$ref: "#/components/schemas/DeleteOp"}
              - {$ref: "#/components/schemas/ExpireOp"}
              - {$ref: "#/components/schemas/ViewOp"}
              - {$ref: "#/components/schemas/MembersAddOp"}
              - {$ref: "#/components/schemas/MembersRemoveOp"}
              - {$ref: "#/components/schemas/SketchesAddOp"}
              - {$ref: "#/components/schemas/HoldOp"}
              - {$ref: "#/components/schemas/ConfirmOp"}
              - {$ref: "#/components/schemas/CancelOp"}
        atomic:
          type: boolean
          description: All or nothing, on strong keys. Holds and their steps cannot be part of it.
        id: {type: string, minLength: 1, maxLength: 128, description: Only for an atomic batch. It is unique to the server.}

    CountsQuery:
      type: object
      additionalProperties: false
      required: [key]
      properties:
        key:
          oneOf:
            - {$ref: "#/components/schemas/Keys"}
            - {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        member: {$ref: "#/components/schemas/Member"}
        max_age: {$ref: "#/components/schemas/MaxAge"}

    Value:
      type: object
      description: In a cluster or at an edge, an outage can leave `value` out of the reply to a write that was accepted.
      additionalProperties: false
      properties:
        value: {$ref: "#/components/schemas/Integer"}

    Changed:
      type: object
      additionalProperties: false
      required: [changed]
      properties:
        changed: {type: boolean}

    Viewed:
      type: object
      description: "`counted` is left out when that is decided later, and `value` as for an add."
      additionalProperties: false
      properties:
        value: {$ref: "#/components/schemas/Integer"}
        counted: {type: boolean}

    Visitors:
      type: object
      additionalProperties: false
      required: [value, estimated]
      properties:
        value: {$ref: "#/components/schemas/Integer"}
        estimated: {type: boolean}
        stale: {$ref: "#/components/schemas/Stale"}

    Membership:
      type: object
      additionalProperties: false
      required: [changed, value]
      properties:
        changed: {type: boolean}
        value: {$ref: "#/components/schemas/Integer"}

    Points:
      type: object
      additionalProperties: false
      required: [points]
      properties:
        points:
          type: array
          items: {$ref: "#/components/schemas/Point"}
        stale: {$ref: "#/components/schemas/Stale"}

    Point:
      type: object
      additionalProperties: false
      required: [start, value]
      properties:
        start: {type: string, format: date-time}
        value: {$ref: "#/components/schemas/Integer"}

    Top:
      type: object
      additionalProperties: false
      required: [counts]
      properties:
        counts:
          type: array
          items: {$ref: "#/components/schemas/Ranked"}

    Ranked:
      type: object
      additionalProperties: false
      required: [key, value]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        value: {$ref: "#/components/schemas/Integer"}

    Held:
      type: object
      additionalProperties: false
      required: [state, values]
      properties:
        state: {$ref: "#/components/schemas/HoldState"}
        values:
          type: array
          items: {$ref: "#/components/schemas/Integer"}

    State:
      type: object
      additionalProperties: false
      required: [state]
      properties:
        state: {$ref: "#/components/schemas/HoldState"}

    Holds:
      oneOf:
        - {$ref: "#/components/schemas/HoldRecord"}
        - {$ref: "#/components/schemas/HoldPage"}

    HoldRecord:
      type: object
      additionalProperties: false
      required: [id, state, changes]
      properties:
        id: {$ref: "#/components/schemas/HoldID"}
        state: {$ref: "#/components/schemas/HoldState"}
        expires_at: {type: string, format: date-time}
        changes:
          type: array
          items: {$ref: "#/components/schemas/Change"}

    HoldPage:
      type: object
      additionalProperties: false
      required: [holds]
      properties:
        holds:
          type: array
          items: {$ref: "#/components/schemas/HoldRecord"}
        cursor: {type: string, description: Given if there may be more.}

    Results:
      type: object
      additionalProperties: false
      required: [results]
      properties:
        results:
          type: array
          items:
            anyOf:
              - {$ref: "#/components/schemas/Value"}
              - {$ref: "#/components/schemas/Changed"}
              - {$ref: "#/components/schemas/Viewed"}
              - {$ref: "#/components/schemas/Membership"}
              - {$ref: "#/components/schemas/Held"}
              - {$ref: "#/components/schemas/State"}
              - {$ref: "#/components/schemas/Problem"}

    Counts:
      type: object
      additionalProperties: false
      required: [counts]
      properties:
        counts:
          type: array
          items: {$ref: "#/components/schemas/Count"}

    Count:
      type: object
      additionalProperties: false
      required: [key, value]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        value:
          description: The counter or the field asked for, 0 if unknown. For a hash, a set or a sketch, its size.
          allOf:
            - {$ref: "#/components/schemas/Integer"}
        fields:
          type: object
          additionalProperties: {$ref: "#/components/schemas/Integer"}
        estimated: {type: boolean, description: Given for a sketch.}
        has_member: {type: boolean, description: Given if `member` was.}
        stale: {$ref: "#/components/schemas/Stale"}

    Status:
      type: object
      additionalProperties: false
      required: [version, ready, started, keys]
      properties:
        version: {type: string}
        ready: {type: boolean}
        problem: {type: string, description: Why the node refuses writes.}
        started: {type: string, format: date-time}
        last_checkpoint: {type: string, format: date-time}
        keys: {$ref: "#/components/schemas/Integer"}
        writes: {$ref: "#/components/schemas/Integer"}
        reads: {$ref: "#/components/schemas/Integer"}
        refused: {$ref: "#/components/schemas/Integer"}
        memory_bytes: {$ref: "#/components/schemas/Integer"}
        memory_limit_bytes: {$ref: "#/components/schemas/Integer"}
        cells_in_memory: {$ref: "#/components/schemas/Integer"}
        cells_loaded: {$ref: "#/components/schemas/Integer"}
        cells_evicted: {$ref: "#/components/schemas/Integer"}
        journal_position: {$ref: "#/components/schemas/Integer"}
        journal_bytes: {$ref: "#/components/schemas/Integer"}
        journal_syncs: {$ref: "#/components/schemas/Integer"}
        checkpoints: {$ref: "#/components/schemas/Integer"}
        disk_free_bytes: {$ref: "#/components/schemas/Integer"}
        http_connections: {$ref: "#/components/schemas/Integer"}
        resp_connections: {$ref: "#/components/schemas/Integer"}
        watchers: {$ref: "#/components/schemas/Integer"}
        write_latency:
          type: array
          description: How many calls that write, on both ports, took under 1 µs, then under 2, under 4 and so on.
          items: {$ref: "#/components/schemas/Integer"}
        mirrors:
          type: array
          items:
            type: object
            required: [name, queued]
            properties:
              name: {type: string}
              problem: {type: string, description: Why the mirror cannot work.}
              last_sync: {type: string, format: date-time}
              queued: {$ref: "#/components/schemas/Integer"}
              unwritten:
                type: array
                description: The rows that the mirror has left as they are, by reason, with the first of each.
                items:
                  type: object
                  properties:
                    reason: {type: string}
                    rows: {$ref: "#/components/schemas/Integer"}
                    key: {type: string}
                    detail: {type: string}
                    advice: {type: string}
        set_aside:
          type: object
          description: On a single node, writes that a relay had acknowledged and that could not be applied.
          additionalProperties: false
          properties:
            writes: {$ref: "#/components/schemas/Integer"}
            latest: {type: array, items: {$ref: "#/components/schemas/SetAside"}}
        edges:
          type: array
          description: What each edge that has called this node in the last hour said last; at most 256 of them.
          items:
            type: object
            additionalProperties: false
            required: [name, token, silent_ms, unsent, oldest_unsent_ms]
            properties:
              name: {type: string}
              token: {type: string, description: The name of the token that it calls with.}
              silent_ms: {$ref: "#/components/schemas/Integer"}
              unsent: {$ref: "#/components/schemas/Integer"}
              oldest_unsent_ms: {$ref: "#/components/schemas/Integer"}
              problem: {type: string, description: Why the edge refuses writes.}
        relay: {$ref: "#/components/schemas/RelayStatus"}
        cluster: {$ref: "#/components/schemas/ClusterStatus"}

    RelayStatus:
      type: object
      description: Writes on their way upstream, and the local cache.
      additionalProperties: false
      properties:
        unsent: {$ref: "#/components/schemas/Integer"}
        oldest_unsent_ms: {$ref: "#/components/schemas/Integer"}
        unapplied: {$ref: "#/components/schemas/Integer"}
        hits: {$ref: "#/components/schemas/Integer"}
        misses: {$ref: "#/components/schemas/Integer"}
        outage: {type: string, description: Why an edge cannot use its centre.}

    ClusterStatus:
      type: object
      description: The cluster as this node saw it at most a few seconds ago.
      additionalProperties: false
      properties:
        id: {type: string}
        process: {type: string}
        processes: {type: array, items: {type: string}}
        seen: {type: string, format: date-time}
        kafka: {$ref: "#/components/schemas/ServerStatus"}
        redis: {$ref: "#/components/schemas/ServerStatus"}
        sql: {$ref: "#/components/schemas/ServerStatus"}
        partitions:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              owner: {type: string}
              lag: {$ref: "#/components/schemas/Integer"}
              unstored: {$ref: "#/components/schemas/Integer"}
              checkpoint: {type: string, format: date-time}
              set_aside: {$ref: "#/components/schemas/Integer"}
              problem: {type: string}
        set_aside:
          type: array
          description: Writes that were acknowledged and could not be applied; the oldest 20 of each partition.
          items: {$ref: "#/components/schemas/SetAside"}

    SetAside:
      type: object
      additionalProperties: false
      properties:
        partition: {$ref: "#/components/schemas/Integer"}
        time: {type: string, format: date-time}
        write: {type: string}
        reason: {type: string}

    ServerStatus:
      type: object
      additionalProperties: false
      properties:
        problem: {type: string, description: Why the server cannot be used.}
        risks: {type: array, items: {type: string}, description: Settings by which it could lose an acknowledged write.}
        hits: {$ref: "#/components/schemas/Integer"}

    Problem:
      type: object
      additionalProperties: false
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          enum:
            - invalid
            - needs_strong
            - not_kept
            - unauthorized
            - forbidden
            - not_found
            - method_not_allowed
            - timeout
            - wrong_kind
            - overflow
            - out_of_bounds
            - too_many_keys
            - has_holds
            - key_expires
            - unknown_hold
            - confirmed
            - cancelled
            - expired
            - not_text
            - too_large
            - unsupported_media_type
            - id_reused
            - other_instance
            - other_rules
            - full
            - unavailable
            - pending
        detail: {type: string, description: The cause in words. Its wording may change.}
        outcome:
          type: string
          enum: [not_applied, unknown]
          description: Given with status 503. After `unknown`, retry only with the same id.
        index: {type: integer, description: "The op, counted from 0, for which a whole batch was refused."}
        state:
          description: The state that ruled out this step of a hold.
          allOf:
            - {$ref: "#/components/schemas/HoldState"}
        key:
          description: With `out_of_bounds`, the counter that would have crossed a bound.
          allOf:
            - {$ref: "#/components/schemas/Key"}
        field: {$ref: "#/components/schemas/Field"}
        bound: {type: string, enum: [min, max], description: Which bound.}
        limit:
          description: The bound's number.
          allOf:
            - {$ref: "#/components/schemas/Integer"}
        value:
          description: The counter's present value.
          allOf:
            - {$ref: "#/components/schemas/Integer"}
        reserved:
          description: What open holds may yet add. It counts against `max`.
          allOf:
            - {$ref: "#/components/schemas/Integer"}
