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

ALTER TABLE api_keys ADD COLUMN expires_at BIGINT; -- NULL is never
ALTER TABLE api_keys ADD COLUMN monthly BIGINT;    -- the allowance for each UTC month; NULL is no limit

-- A correction is a row with a negative amount.
CREATE INDEX topups_by_key ON topups (key_id, at);

-- The ledger summed by UTC day and model. It lacks the rows that had expired when it was made.
CREATE TABLE model_spending (
    day               BIGINT NOT NULL,
    key_id            BIGINT NOT NULL,
    model             TEXT NOT NULL,
    requests          BIGINT NOT NULL,
    cost              BIGINT NOT NULL,
    input_tokens      BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL,
    output_tokens     BIGINT NOT NULL,
    PRIMARY KEY (day, key_id, model)
) {clustered};
-- No true count is as large as the bound, which keeps a false one from overflowing a sum.
INSERT INTO model_spending
SELECT at / 86400000000, key_id, model, count(*), sum(cost), sum({least}(input_tokens, 2147483647)),
    sum({least}(cache_read_tokens, 2147483647)), sum({least}(output_tokens, 2147483647))
FROM ledger GROUP BY 1, 2, 3;
