-- Columns that end in _ms are Unix milliseconds.

-- +goose Up
CREATE TABLE reckon_instance (
    one             integer PRIMARY KEY CHECK (one = 1),
    id              text NOT NULL,
    partition_count integer NOT NULL,
    topic_id        bytea NOT NULL,
    rules           bytea NOT NULL,
    rules_version   bigint NOT NULL,
    changing        boolean NOT NULL
);

-- Room in each page lets an update stay there, and leave the index alone.
CREATE TABLE reckon_heads (
    space         integer PRIMARY KEY,
    log_offset    bigint NOT NULL DEFAULT 0,
    log_epoch     integer NOT NULL DEFAULT 0,
    ledger_ms     bigint NOT NULL DEFAULT 0,
    commit_id     bigint NOT NULL DEFAULT 0,
    rules_version bigint NOT NULL DEFAULT 0,
    written_ms    bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20);

CREATE TABLE reckon_cells (
    space  integer NOT NULL,
    name   bytea NOT NULL,
    value  bytea NOT NULL,
    number bigint,
    PRIMARY KEY (space, name)
) WITH (fillfactor = 70);

CREATE TABLE reckon_commits (
    sequence   bigint PRIMARY KEY,
    commit_id  bigint NOT NULL,
    written_ms bigint NOT NULL
);

CREATE TABLE reckon_nodes (
    id            text COLLATE "C" PRIMARY KEY,
    description   text NOT NULL,
    rules_version bigint NOT NULL,
    seen_ms       bigint NOT NULL
);

-- A key is shown as text. One that is not UTF-8, or holds a NUL, would fail the
-- whole query if it were converted, so it is shown with octal escapes.
CREATE VIEW reckon_counters (name, value) AS
SELECT CASE
           WHEN encode(key, 'hex') ~ ('^(0[1-9a-f]|[1-7].|(c[2-9a-f]|d.)[89ab].'
               || '|(e0[ab].|e[1-9abcef][89ab].|ed[89].)[89ab].'
               || '|(f0[9ab].|f[123][89ab].|f48.)[89ab].[89ab].)*$')
           THEN convert_from(key, 'UTF8')
           ELSE encode(key, 'escape')
       END,
       number
FROM (SELECT substring(name FROM 2) AS key, number FROM reckon_cells WHERE number IS NOT NULL) counters;
