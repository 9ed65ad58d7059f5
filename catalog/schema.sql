CREATE TABLE ids (last BIGINT NOT NULL);
INSERT INTO ids VALUES (0);

-- One row per cube: its current definition, counters and ingestion state.
CREATE TABLE cubes (
    name         TEXT PRIMARY KEY,
    definition   BIGINT NOT NULL,
    cutoff       BIGINT NOT NULL,
    read         BIGINT NOT NULL DEFAULT 0,
    kept         BIGINT NOT NULL DEFAULT 0,
    filtered     BIGINT NOT NULL DEFAULT 0,
    expired      BIGINT NOT NULL DEFAULT 0,
    rejected     BIGINT NOT NULL DEFAULT 0,
    tombstones   BIGINT NOT NULL DEFAULT 0,
    dropped      BIGINT NOT NULL DEFAULT 0, -- kept events that retention has since removed
    last_event   BIGINT NOT NULL DEFAULT 0,
    last_reject  BIGINT NOT NULL DEFAULT 0,
    committed_at BIGINT NOT NULL DEFAULT 0,
    stopped      TEXT NOT NULL DEFAULT '',  -- the cause
    -- The last progress report of a daemon.
    reported_at  BIGINT NOT NULL DEFAULT 0,
    lag          BIGINT NOT NULL DEFAULT 0,
    behind_since BIGINT NOT NULL DEFAULT 0,
    problem      TEXT NOT NULL DEFAULT ''
);

CREATE TABLE definitions (
    id         BIGINT PRIMARY KEY,
    cube       TEXT NOT NULL REFERENCES cubes ON DELETE CASCADE,
    version    BIGINT NOT NULL,
    body       BYTEA NOT NULL,
    defined_at BIGINT NOT NULL,
    unseen     TEXT NOT NULL DEFAULT 'null' -- JSON: the columns that no record has had a value for
);

-- The snapshot of a lookup, which definitions share while its columns are unchanged.
CREATE TABLE lookups (
    cube      TEXT NOT NULL REFERENCES cubes ON DELETE CASCADE,
    shape     TEXT NOT NULL, -- its name, keys and columns
    hash      TEXT NOT NULL, -- XXH3-128 of the body
    row_count BIGINT NOT NULL,
    since     BIGINT NOT NULL,
    problem   TEXT NOT NULL, -- why its file cannot replace it
    body      BYTEA NOT NULL,
    PRIMARY KEY (cube, shape)
);

CREATE TABLE positions (
    cube         TEXT NOT NULL REFERENCES cubes ON DELETE CASCADE,
    topic        TEXT NOT NULL,
    part         BIGINT NOT NULL,
    resuming     BOOLEAN NOT NULL, -- true: the position at which a stopped cube resumes
    topic_id     BYTEA NOT NULL,
    next_offset  BIGINT NOT NULL,
    leader_epoch BIGINT NOT NULL,
    PRIMARY KEY (cube, resuming, topic, part)
);

-- A row is inserted before its file is created, and deleted after its file is deleted.
CREATE TABLE files (
    id    BIGINT PRIMARY KEY,
    name  TEXT NOT NULL,
    state TEXT NOT NULL,  -- building, then ready and retired, or abandoned
    since BIGINT NOT NULL -- of a building file, its writer's last heartbeat
);

-- Ready files are segments or chunks.
CREATE TABLE segments (
    id         BIGINT PRIMARY KEY REFERENCES files,
    cube       TEXT NOT NULL REFERENCES cubes,
    definition BIGINT NOT NULL REFERENCES definitions,
    summary    TEXT NOT NULL -- JSON
);

CREATE TABLE chunks (
    id          BIGINT PRIMARY KEY REFERENCES files,
    cube        TEXT NOT NULL REFERENCES cubes,
    column_name TEXT NOT NULL,
    first_id    BIGINT NOT NULL,
    value_count BIGINT NOT NULL,
    bytes       BIGINT NOT NULL
);

-- No retired file is deleted while a pin's heartbeat is renewed.
CREATE TABLE pins (id BIGINT PRIMARY KEY, heartbeat BIGINT NOT NULL);

CREATE TABLE loads (
    cube  TEXT NOT NULL REFERENCES cubes ON DELETE CASCADE,
    hash  TEXT NOT NULL,
    bytes BIGINT NOT NULL,
    name  TEXT NOT NULL,
    PRIMARY KEY (cube, hash)
);

CREATE TABLE rejects (
    cube          TEXT NOT NULL REFERENCES cubes ON DELETE CASCADE,
    id            BIGINT NOT NULL,
    origin        TEXT NOT NULL,
    part          BIGINT NOT NULL,
    record_offset BIGINT NOT NULL,
    record_time   BIGINT NOT NULL,
    cause         TEXT NOT NULL,
    record        BYTEA,
    envelope      TEXT NOT NULL, -- JSON: the key and headers
    PRIMARY KEY (cube, id)
);

-- Events not yet sent. They outlive a dropped cube, so they have no reference to it.
CREATE TABLE outbox (
    sequence BIGINT NOT NULL,
    cube     TEXT NOT NULL,
    id       TEXT NOT NULL,
    kind     TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (sequence, cube)
);

CREATE TABLE jobs (
    id        BIGINT PRIMARY KEY,
    cube      TEXT NOT NULL REFERENCES cubes ON DELETE CASCADE,
    request   TEXT NOT NULL, -- a hash of the requested segments, to detect a repeated request
    automatic BOOLEAN NOT NULL,
    state     TEXT NOT NULL, -- waiting, running, done or failed
    since     BIGINT NOT NULL, -- of a running job, its worker's last heartbeat
    due       BIGINT NOT NULL,
    attempts  BIGINT NOT NULL DEFAULT 0,
    cause     TEXT NOT NULL DEFAULT ''
);
CREATE INDEX jobs_by_state ON jobs (state, since);
CREATE INDEX jobs_by_request ON jobs (request);

-- Only an unfinished job has inputs.
CREATE TABLE job_inputs (
    job     BIGINT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    segment BIGINT NOT NULL REFERENCES segments ON DELETE CASCADE,
    PRIMARY KEY (job, segment)
);
CREATE INDEX job_inputs_by_segment ON job_inputs (segment);
