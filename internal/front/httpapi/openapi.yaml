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
      parameters:
        - name: key
          in: query
          required: true
          schema: {$ref: "#/components/schemas/Keys"}
        - name: field
          in: query
          schema: {$ref: "#/components/schemas/Field"}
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
  /v1/batch:
    post:
      operationId: batch
      summary: Run several writes in order
      description: >-
        Each op succeeds or is refused by itself. If any op is malformed, none is run.
      parameters:
        - {$ref: "#/components/parameters/Numbers"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Batch"}
      responses:
        "200": {$ref: "#/components/responses/Results"}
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
        If it does not, the reply is a 503 whose `detail` says why.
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
      description: A refusal. Nothing was changed, unless `outcome` is `unknown`.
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
        max_age: {$ref: "#/components/schemas/MaxAge"}

    Value:
      type: object
      additionalProperties: false
      required: [value]
      properties:
        value: {$ref: "#/components/schemas/Integer"}

    Changed:
      type: object
      additionalProperties: false
      required: [changed]
      properties:
        changed: {type: boolean}

    Results:
      type: object
      additionalProperties: false
      required: [results]
      properties:
        results:
          type: array
          items:
            oneOf:
              - {$ref: "#/components/schemas/Value"}
              - {$ref: "#/components/schemas/Changed"}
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
          description: The counter or the field asked for, 0 if unknown. For a whole hash, its number of fields.
          allOf:
            - {$ref: "#/components/schemas/Integer"}
        fields:
          type: object
          additionalProperties: {$ref: "#/components/schemas/Integer"}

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
            - unauthorized
            - forbidden
            - not_found
            - method_not_allowed
            - timeout
            - wrong_kind
            - overflow
            - out_of_bounds
            - too_many_keys
            - not_text
            - too_large
            - unsupported_media_type
            - id_reused
            - full
            - unavailable
        detail: {type: string, description: The cause in words. Its wording may change.}
        outcome:
          type: string
          enum: [not_applied, unknown]
          description: Given with status 503. After `unknown`, retry only with the same id.
