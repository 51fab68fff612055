-- MySQL commits each of these by itself, so each must bear being run again.
-- Columns that end in _ms are Unix milliseconds.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS reckon_instance (
    one             INT PRIMARY KEY CHECK (one = 1),
    id              VARBINARY(255) NOT NULL,
    partition_count INT NOT NULL,
    topic_id        BINARY(16) NOT NULL,
    rules           LONGBLOB NOT NULL,
    rules_version   BIGINT NOT NULL,
    changing        BOOLEAN NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS reckon_heads (
    space         INT PRIMARY KEY,
    log_offset    BIGINT NOT NULL DEFAULT 0,
    log_epoch     INT NOT NULL DEFAULT 0,
    ledger_ms     BIGINT NOT NULL DEFAULT 0,
    commit_id     BIGINT NOT NULL DEFAULT 0,
    rules_version BIGINT NOT NULL DEFAULT 0,
    written_ms    BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS reckon_cells (
    space  INT NOT NULL,
    name   VARBINARY(1024) NOT NULL,
    value  LONGBLOB NOT NULL,
    number BIGINT,
    PRIMARY KEY (space, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS reckon_commits (
    sequence   BIGINT PRIMARY KEY,
    commit_id  BIGINT NOT NULL,
    written_ms BIGINT NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS reckon_nodes (
    id            VARBINARY(255) PRIMARY KEY,
    description   BLOB NOT NULL,
    rules_version BIGINT NOT NULL,
    seen_ms       BIGINT NOT NULL
) ENGINE = InnoDB;

CREATE OR REPLACE VIEW reckon_counters (name, value) AS
SELECT SUBSTRING(name, 2), number FROM reckon_cells WHERE number IS NOT NULL;
