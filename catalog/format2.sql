-- The trusted time, which deletion uses: see clock.go.
CREATE TABLE clock (confirmed BIGINT NOT NULL, pending BIGINT NOT NULL, observed BIGINT NOT NULL, interrupted BOOLEAN NOT NULL);
INSERT INTO clock SELECT COALESCE(MAX(committed_at), 0), 0, 0, FALSE FROM cubes;

ALTER TABLE cubes ADD COLUMN created_at BIGINT NOT NULL DEFAULT 0;
UPDATE cubes SET created_at = (SELECT MIN(defined_at) FROM definitions WHERE cube = cubes.name);
ALTER TABLE cubes ADD COLUMN unmatched BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cubes ADD COLUMN expired_events BIGINT NOT NULL DEFAULT 0; -- deleted from the outbox unsent
ALTER TABLE cubes ADD COLUMN quality TEXT NOT NULL DEFAULT '{}';       -- JSON: see status_quality.go
ALTER TABLE cubes ADD COLUMN cube_file TEXT NOT NULL DEFAULT '';       -- the path that a daemon last read it from
ALTER TABLE cubes ADD COLUMN cube_file_hash TEXT NOT NULL DEFAULT '';  -- of the bytes that it last applied
ALTER TABLE cubes ADD COLUMN cube_file_problem TEXT NOT NULL DEFAULT '';

-- A trailer has the checksum of the footer, which has those of all other bytes.
-- It is empty for a file of format 1 until the file is verified.
ALTER TABLE files ADD COLUMN size BIGINT NOT NULL DEFAULT 0;
ALTER TABLE files ADD COLUMN trailer TEXT NOT NULL DEFAULT ''; -- hexadecimal
ALTER TABLE files ADD COLUMN problem TEXT NOT NULL DEFAULT ''; -- why a read failed
CREATE INDEX files_by_name ON files (name);

-- Events before this time are deleted from the segment, even if the cube's cutoff is earlier.
ALTER TABLE segments ADD COLUMN cutoff BIGINT NOT NULL DEFAULT -9223372036854775808;

-- latest_event is the minimum BIGINT once the cube has none of the file's events.
ALTER TABLE loads ADD COLUMN latest_event BIGINT NOT NULL DEFAULT 9223372036854775807;
ALTER TABLE loads ADD COLUMN prefixes BYTEA;

ALTER TABLE outbox ADD COLUMN created_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX outbox_by_time ON outbox (created_at);

-- A lookup version is immutable. database_upgrade.go moves the rows of the table lookups here.
CREATE TABLE lookup_versions (
    id         BIGINT PRIMARY KEY,
    cube       TEXT NOT NULL REFERENCES cubes ON DELETE CASCADE,
    hash       TEXT NOT NULL, -- XXH3-128 of the body
    row_count  BIGINT NOT NULL,
    since      BIGINT NOT NULL,
    retired_at BIGINT NOT NULL, -- 0 while cube_lookups refers to it
    body       BYTEA NOT NULL
);

-- The lookups of each cube's current definition.
CREATE TABLE cube_lookups (
    cube    TEXT NOT NULL REFERENCES cubes ON DELETE CASCADE,
    name    TEXT NOT NULL,
    version BIGINT NOT NULL, -- in lookup_versions
    problem TEXT NOT NULL,   -- why its file cannot replace that version
    PRIMARY KEY (cube, name)
);

-- A file contains the rejects with IDs from first_id to first_id + reject_count - 1.
CREATE TABLE reject_files (
    id           BIGINT PRIMARY KEY REFERENCES files,
    cube         TEXT NOT NULL REFERENCES cubes,
    first_id     BIGINT NOT NULL,
    reject_count BIGINT NOT NULL,
    raw_size     BIGINT NOT NULL, -- before compression
    created_at   BIGINT NOT NULL,
    source       TEXT NOT NULL    -- loads.hash, 'name:' and loads.name if from format 1, or '' for Kafka
);
CREATE INDEX reject_files_by_cube ON reject_files (cube, first_id);

-- database_upgrade.go moves these rows to files, and then drops the table and the setting.
ALTER TABLE rejects RENAME TO format_1_rejects;
INSERT INTO settings VALUES ('format_1_rejects', 'pending');

-- The last `resume`: see Seek in checkpoint_resume.go. Its gaps are the rows of positions with resuming set.
ALTER TABLE cubes ADD COLUMN resume_from TEXT NOT NULL DEFAULT '';
ALTER TABLE cubes ADD COLUMN resume_sequence BIGINT NOT NULL DEFAULT 0;
