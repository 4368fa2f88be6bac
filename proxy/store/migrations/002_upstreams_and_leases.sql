ALTER TABLE ledger ADD COLUMN upstream TEXT NOT NULL DEFAULT '';
-- The part of cache_write_tokens that is cached for an hour.
ALTER TABLE ledger ADD COLUMN cache_write_1h_tokens BIGINT NOT NULL DEFAULT 0;

-- One row, which every proxy rewrites every few seconds. holds.expires_at is a time on its clock.
CREATE TABLE heartbeat (
    at      BIGINT NOT NULL, -- of the last beat
    clock   BIGINT NOT NULL, -- the same, less the time during which no proxy could write
    padding {bytes}          -- shows that a disk which was full has room again
);
INSERT INTO heartbeat (at, clock) VALUES ({now}, {now});

CREATE INDEX deleted_turns ON turns (used_at) WHERE deleted = 1;
