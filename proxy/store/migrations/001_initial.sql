-- Times are microseconds since 1970, and money is billionths of the currency.

CREATE TABLE api_keys (
    id          {serial},
    name        TEXT NOT NULL,
    active_name TEXT UNIQUE,               -- the name in lower case; NULL once revoked
    hash        {bytes} UNIQUE,            -- SHA-256 of the secret; NULL once revoked
    scope       {bytes} NOT NULL,
    models      TEXT NOT NULL,             -- [["id"], ...]; [] allows every model
    rate        BIGINT NOT NULL,           -- requests a minute; 0 is no limit
    created_at  BIGINT NOT NULL,
    balance     BIGINT,                    -- NULL is no limit
    requests    BIGINT NOT NULL DEFAULT 0, -- the seq of the key's last ledger row
    rate_at     BIGINT NOT NULL DEFAULT 0  -- when the rate's whole allowance is back
);

-- One row, counting changes to keys. Proxies poll it.
CREATE TABLE key_changes (n BIGINT NOT NULL);
INSERT INTO key_changes VALUES (0);

CREATE TABLE topups (
    key_id BIGINT NOT NULL,
    at     BIGINT NOT NULL,
    amount BIGINT NOT NULL
);

-- The sum of what one process has reserved from one key.
CREATE TABLE holds (
    key_id      BIGINT NOT NULL,
    replica     BIGINT NOT NULL,
    amount      BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    last_charge BIGINT NOT NULL, -- the process numbers its charges, so that a retry is applied once
    PRIMARY KEY (key_id, replica)
) {clustered};

CREATE TABLE ledger (
    key_id             BIGINT NOT NULL,
    seq                BIGINT NOT NULL,
    at                 BIGINT NOT NULL,
    request_id         TEXT NOT NULL,
    model              TEXT NOT NULL,
    outcome            TEXT NOT NULL,
    input_tokens       BIGINT NOT NULL,
    cache_read_tokens  BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    output_tokens      BIGINT NOT NULL,
    reasoning_tokens   BIGINT NOT NULL,
    estimated          BIGINT NOT NULL,
    cost               BIGINT NOT NULL,
    PRIMARY KEY (key_id, seq)
) {clustered};
CREATE INDEX ledger_by_request ON ledger (key_id, request_id, seq);

-- The ledger summed by UTC day. It outlives the ledger's rows.
CREATE TABLE spending (
    key_id   BIGINT NOT NULL,
    day      BIGINT NOT NULL, -- days since 1970
    requests BIGINT NOT NULL,
    cost     BIGINT NOT NULL,
    PRIMARY KEY (key_id, day)
) {clustered};

CREATE TABLE turns (
    seq         {serial},
    scope       {bytes} NOT NULL,
    id          TEXT NOT NULL,
    previous_id TEXT NOT NULL,
    deleted     BIGINT NOT NULL,
    used_at     BIGINT NOT NULL,
    size        BIGINT NOT NULL,
    item_ids    TEXT NOT NULL, -- [["id"], ...]
    input       {bytes},
    response    {bytes},
    settings    {bytes},
    UNIQUE (scope, id)
);
CREATE INDEX turns_by_parent ON turns (scope, previous_id) WHERE previous_id <> '';
CREATE INDEX turns_by_use ON turns (used_at, size);

CREATE TABLE turn_items (
    turn  BIGINT NOT NULL REFERENCES turns ON DELETE CASCADE,
    id    TEXT NOT NULL,
    scope {bytes} NOT NULL,
    PRIMARY KEY (turn, id)
) {clustered};
CREATE INDEX turn_items_by_id ON turn_items (scope, id, turn);

-- Reasoning state, by cache key.
CREATE TABLE reasoning (
    seq     {serial},
    scope   {bytes} NOT NULL,
    id      TEXT NOT NULL,
    used_at BIGINT NOT NULL,
    size    BIGINT NOT NULL,
    content {bytes},
    UNIQUE (scope, id)
);
CREATE INDEX reasoning_by_use ON reasoning (used_at, size);

-- The name of the upstream that stores a response or an item, by its id.
CREATE TABLE claims (
    seq     {serial},
    scope   {bytes} NOT NULL,
    id      TEXT NOT NULL,
    used_at BIGINT NOT NULL,
    size    BIGINT NOT NULL,
    content {bytes},
    UNIQUE (scope, id)
);
CREATE INDEX claims_by_use ON claims (used_at, size);
