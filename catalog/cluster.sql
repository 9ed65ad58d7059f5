-- Settings that all processes of a catalog share: its store address and its identity.
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Task leases. The holder is the only process that runs the task, while it renews the heartbeat.
CREATE TABLE duties (name TEXT PRIMARY KEY, holder TEXT NOT NULL, heartbeat BIGINT NOT NULL);
