version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, intrange, misspell, nilerr, rowserrcheck, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A stored type is converted field by field, so that its in-memory twin can change.
      - {linters: [staticcheck], text: "S1016: .*[sS]tored"}
  settings:
    # A directory imports only those before it in this list, and cmd imports any of them.
    depguard:
      rules:
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal]
          deny: &project [{pkg: streamcube/, desc: see the layout in docs/architecture.md}]
        cube:
          files: ["${base-path}/cube/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube]
          deny: *project
        segment:
          files: ["${base-path}/segment/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment]
          deny: *project
        catalog:
          files: ["${base-path}/catalog/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog]
          deny: *project
        build:
          files: ["${base-path}/build/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog, streamcube/build]
          deny: *project
        merge:
          files: ["${base-path}/merge/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog, streamcube/build, streamcube/merge]
          deny: *project
        ingest:
          files: ["${base-path}/ingest/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog, streamcube/build, streamcube/merge, streamcube/ingest]
          deny: *project
        query:
          files: ["${base-path}/query/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog, streamcube/build, streamcube/merge, streamcube/ingest, streamcube/query]
          deny: *project
        admin:
          files: ["${base-path}/admin/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog, streamcube/build, streamcube/merge, streamcube/ingest, streamcube/query, streamcube/admin]
          deny: *project
        design:
          files: ["${base-path}/design/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog, streamcube/build, streamcube/merge, streamcube/ingest, streamcube/query, streamcube/admin, streamcube/design]
          deny: *project
        server:
          files: ["${base-path}/server/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog, streamcube/build, streamcube/merge, streamcube/ingest, streamcube/query, streamcube/admin, streamcube/design, streamcube/server]
          deny: *project
        cmd:
          files: ["${base-path}/cmd/**", "!$test"]
          list-mode: lax
          allow: [streamcube/internal, streamcube/cube, streamcube/segment, streamcube/catalog, streamcube/build, streamcube/merge, streamcube/ingest, streamcube/query, streamcube/admin, streamcube/design, streamcube/server]
          deny: *project

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
