openapi: 3.1.0
info:
  title: streamcube
  version: "1"
  description: Queries and operations on the cubes of one daemon. Authentication is required only if the daemon has a token.
servers: [{url: /}]
security: [{token: []}, {readToken: []}]

paths:
  /v1/query:
    post:
      operationId: query
      summary: Execute a SELECT or EXPLAIN statement
      parameters:
        - {name: format, in: query, schema: {enum: [arrow, csv, json, parquet, table], default: json}}
      requestBody:
        required: true
        content:
          text/plain: {schema: {type: string, examples: ["select count(*) from shop"]}}
      responses:
        "200":
          description: The result. If writing it fails after the response has started, the server closes the connection.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Result"}}
            text/csv: {}
            text/plain: {}
            application/vnd.apache.arrow.stream: {}
            application/vnd.apache.parquet: {}
        default: {$ref: "#/components/responses/Error"}

  /v1/cubes:
    get:
      operationId: listCubes
      summary: The status of every cube
      responses:
        "200":
          description: The same output as `streamcube status --json`.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/cubes/{cube}/segments:
    get:
      operationId: listSegments
      summary: The segments that queries read
      parameters: [{$ref: "#/components/parameters/Cube"}]
      responses:
        "200":
          description: The same output as `streamcube segments --json`.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Segment"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/cubes/{cube}/merge:
    post:
      operationId: merge
      summary: Request a merge (idempotent)
      security: [{token: []}]
      parameters: [{$ref: "#/components/parameters/Cube"}]
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/MergeRequest"}}
      responses:
        "200":
          description: The job, which runs in the background.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Job"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/cubes/{cube}:
    get:
      operationId: getCube
      summary: A cube's definition
      parameters: [{$ref: "#/components/parameters/Cube"}]
      responses:
        "200":
          description: The current version of the definition.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Cube"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/cubes/{cube}/activity:
    get:
      operationId: getActivity
      summary: Segments, merge jobs and recent events
      parameters: [{$ref: "#/components/parameters/Cube"}]
      responses:
        "200":
          description: The events are the latest that this daemon has sent to NATS.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Activity"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/cubes/{cube}/hits:
    get:
      operationId: listHits
      summary: The number of queries that read each cuboid
      parameters: [{$ref: "#/components/parameters/Cube"}]
      responses:
        "200":
          description: Counted since the daemon started.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Hits"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/cubes/{cube}/rejects:
    get:
      operationId: listRejects
      summary: Rejected records, with their causes
      description: The read-only token gets 403, since a record and its cause may contain fields that are not in the cube.
      security: [{token: []}]
      parameters:
        - {$ref: "#/components/parameters/Cube"}
        - {name: before, in: query, schema: {type: string}, description: The last id of the previous page.}
      responses:
        "200":
          description: One page of rejects, newest first.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Rejects"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/cubes/{cube}/segments/{segment}/cuboids:
    get:
      operationId: listCuboids
      summary: A segment's cuboids
      parameters:
        - {$ref: "#/components/parameters/Cube"}
        - {name: segment, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: Each cuboid, with the parent that it was built from.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Cuboids"}}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      responses:
        "200": {description: The text exposition format., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      operationId: health
      summary: The health of the cubes that this daemon ingests
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        "503": {$ref: "#/components/responses/Health"}

  /openapi.yaml:
    get:
      operationId: describe
      summary: This OpenAPI document
      security: []
      responses:
        "200": {description: An OpenAPI document., content: {application/yaml: {}}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The daemon's STREAMCUBE_TOKEN.}
    readToken: {type: http, scheme: bearer, description: The daemon's STREAMCUBE_READ_TOKEN.}

  parameters:
    Cube: {name: cube, in: path, required: true, schema: {type: string}, description: "The cube's name, case-insensitive."}

  responses:
    Error:
      description: >
        400 for an invalid query or request, 401 for a missing or invalid token, 403 for a read-only token or
        a cross-origin request, 404 for an unknown cube or segment in the path or request, 413 for a body above 1 MiB,
        500 for a storage failure, 504 for a query timeout.
      content:
        application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}
    Health:
      description: Contains only `healthy`, unless the request is authorized for /v1/cubes.
      content:
        application/json:
          schema:
            type: object
            required: [healthy]
            properties:
              healthy: {type: boolean}
              error: {type: string}
              cubes: {type: array, items: {$ref: "#/components/schemas/Status"}}

  schemas:
    Result:
      type: object
      properties:
        columns:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              type: {type: string, examples: [string, int, float, bool, "decimal(38,2)", date, timestamp, json]}
        rows:
          type: array
          items: {type: array}
          description: Integers and decimals have full precision. Timestamps are RFC 3339 in the cube's zone.
    Status:
      type: object
      properties:
        cube: {type: string}
        definition: {type: integer, description: The version of the definition.}
        state: {enum: [running, stalled, stopped, idle]}
        healthy: {type: boolean}
        problems: {type: array, items: {type: string}}
        warnings: {type: array, items: {type: string}, description: Conditions that need no immediate action.}
        unseen_columns: {type: array, items: {type: string}}
        missing_values: {type: object, additionalProperties: {type: integer}, description: "By column, the events without a value."}
        rounded_values: {type: object, additionalProperties: {type: integer}, description: "By column, the values that its scale rounded."}
        read: {type: integer, description: "The sum of kept, filtered, rejected and tombstones."}
        kept: {type: integer}
        filtered: {type: integer}
        expired: {type: integer, description: Filtered records that were older than the retention on arrival.}
        unmatched: {type: integer, description: Filtered records for which an inner join had no row.}
        rejected: {type: integer}
        tombstones: {type: integer}
        dropped: {type: integer, description: Kept events that retention has since removed.}
        lag: {type: integer, description: Offsets not yet committed.}
        last_commit: {type: string, format: date-time}
        cutoff: {type: string, format: date-time}
        segments: {type: integer}
        events: {type: integer}
        bytes: {type: integer}
        dictionary_values: {type: integer}
        merge_backlog: {type: integer}
        unsent_events: {type: integer}
        expired_events: {type: integer, description: Events deleted after waiting 7 days for NATS.}
        stored_rejects: {type: integer, description: "Rejected records that have not been purged or expired."}
        reject_bytes: {type: integer}
        lookups: {type: array, items: {type: object}}
    Segment:
      type: object
      properties:
        id: {type: string}
        definition: {type: integer}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time, description: The exclusive upper bound of the events' times.}
        events: {type: integer}
        cuboids: {type: integer}
        cells: {type: integer}
        bytes: {type: integer}
        steps:
          type: array
          items: {type: object, properties: {name: {type: string}, seconds: {type: number}}}
    MergeRequest:
      type: object
      description: Either `all`, or at least two IDs in `segments`.
      additionalProperties: false
      properties:
        all: {type: boolean}
        segments: {type: array, items: {type: string}}
    Job:
      type: object
      properties:
        job: {type: string}
        cube: {type: string}
        state: {type: string}
        automatic: {type: boolean}
        segments: {type: array, items: {type: string}}
        attempts: {type: integer}
        cause: {type: string, description: The error of the last failed attempt.}
    Names: {type: array, items: {type: string}}
    Cube:
      type: object
      properties:
        cube: {type: string}
        definition: {type: integer}
        topics: {$ref: "#/components/schemas/Names"}
        zone: {type: string}
        dimensions:
          type: array
          items: {type: object, properties: {name: {type: string}, type: {type: string}}}
        derived: {$ref: "#/components/schemas/Names"}
        measures: {$ref: "#/components/schemas/Names"}
        cuboids: {type: integer}
    Activity:
      type: object
      properties:
        segments: {type: array, items: {$ref: "#/components/schemas/Segment"}}
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        events: {type: array, items: {type: object, description: An event as published to NATS.}}
    Hits:
      type: array
      items: {type: object, properties: {dimensions: {$ref: "#/components/schemas/Names"}, queries: {type: integer}}}
    Rejects:
      type: object
      properties:
        more: {type: boolean}
        rejects:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              origin: {type: string}
              partition: {type: integer}
              offset: {type: string}
              time: {type: string, format: date-time}
              cause: {type: string}
              excerpt: {type: string}
              truncated: {type: boolean}
              bytes: {type: integer}
    Cuboids:
      type: array
      items:
        type: object
        properties:
          id: {type: string}
          parent: {type: string}
          dimensions: {$ref: "#/components/schemas/Names"}
          rows: {type: integer}
          bytes: {type: integer}
