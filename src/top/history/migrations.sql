-- The tables of history.sqlite. A new file goes through every version, so that all files of a version are alike.
-- A version that has been released never changes. Add the next one at the end.

-- Version 1: samples, and the last report of each pool.
CREATE TABLE last_reports (pool TEXT PRIMARY KEY, saved_ms INTEGER NOT NULL, reports BLOB NOT NULL) STRICT;
CREATE TABLE pools (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, first_sample INTEGER NOT NULL) STRICT;
CREATE TABLE samples (pool INTEGER NOT NULL, step INTEGER NOT NULL, time INTEGER NOT NULL, taken INTEGER NOT NULL,
    incomplete INTEGER NOT NULL, taken_with_jobs INTEGER NOT NULL, jobs_running INTEGER NOT NULL, jobs_idle INTEGER
    NOT NULL, jobs_held INTEGER NOT NULL, machines INTEGER NOT NULL, machines_unavailable INTEGER NOT NULL,
    slots_state_owner INTEGER NOT NULL, cpus_state_owner INTEGER NOT NULL, memory_mib_state_owner INTEGER NOT NULL,
    gpus_state_owner INTEGER NOT NULL, slots_state_unclaimed INTEGER NOT NULL, cpus_state_unclaimed INTEGER NOT NULL,
    memory_mib_state_unclaimed INTEGER NOT NULL, gpus_state_unclaimed INTEGER NOT NULL, slots_state_matched INTEGER
    NOT NULL, cpus_state_matched INTEGER NOT NULL, memory_mib_state_matched INTEGER NOT NULL, gpus_state_matched
    INTEGER NOT NULL, slots_state_claimed INTEGER NOT NULL, cpus_state_claimed INTEGER NOT NULL,
    memory_mib_state_claimed INTEGER NOT NULL, gpus_state_claimed INTEGER NOT NULL, slots_state_preempting INTEGER NOT
    NULL, cpus_state_preempting INTEGER NOT NULL, memory_mib_state_preempting INTEGER NOT NULL, gpus_state_preempting
    INTEGER NOT NULL, slots_state_backfill INTEGER NOT NULL, cpus_state_backfill INTEGER NOT NULL,
    memory_mib_state_backfill INTEGER NOT NULL, gpus_state_backfill INTEGER NOT NULL, slots_state_drained INTEGER NOT
    NULL, cpus_state_drained INTEGER NOT NULL, memory_mib_state_drained INTEGER NOT NULL, gpus_state_drained INTEGER
    NOT NULL, slots_state_unknown INTEGER NOT NULL, cpus_state_unknown INTEGER NOT NULL, memory_mib_state_unknown
    INTEGER NOT NULL, gpus_state_unknown INTEGER NOT NULL, slots_claimed INTEGER NOT NULL, cpus_claimed INTEGER NOT
    NULL, memory_mib_claimed INTEGER NOT NULL, gpus_claimed INTEGER NOT NULL, slots_free INTEGER NOT NULL, cpus_free
    INTEGER NOT NULL, memory_mib_free INTEGER NOT NULL, gpus_free INTEGER NOT NULL, slots_stranded INTEGER NOT NULL,
    cpus_stranded INTEGER NOT NULL, memory_mib_stranded INTEGER NOT NULL, gpus_stranded INTEGER NOT NULL,
    slots_unavailable INTEGER NOT NULL, cpus_unavailable INTEGER NOT NULL, memory_mib_unavailable INTEGER NOT NULL,
    gpus_unavailable INTEGER NOT NULL, slots_backfill_claimed INTEGER NOT NULL, cpus_backfill_claimed INTEGER NOT
    NULL, memory_mib_backfill_claimed INTEGER NOT NULL, gpus_backfill_claimed INTEGER NOT NULL, taken_without_machines
    INTEGER NOT NULL, taken_without_cpus INTEGER NOT NULL, taken_without_cpus_claimed INTEGER NOT NULL,
    taken_without_memory_mib INTEGER NOT NULL, taken_without_memory_claimed_mib INTEGER NOT NULL, taken_without_gpus
    INTEGER NOT NULL, taken_without_gpus_claimed INTEGER NOT NULL, taken_without_jobs_running INTEGER NOT NULL,
    taken_without_jobs_idle INTEGER NOT NULL, taken_without_jobs_held INTEGER NOT NULL, PRIMARY KEY (pool, step,
    time)) STRICT, WITHOUT ROWID;
PRAGMA application_id = 1396920140;

-- Version 2: hours and changes. The new figures are unknown in all earlier samples, of which a row has at most a day's.
ALTER TABLE samples ADD COLUMN jobs_idle_visiting INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN jobs_unmaterialized INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN slots_refusing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN cpus_refusing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN memory_mib_refusing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN gpus_refusing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN slots_unmeasured INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN cpus_unmeasured INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN memory_mib_unmeasured INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN gpus_unmeasured INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN taken_without_cpus_refusing INTEGER NOT NULL DEFAULT 1440;
ALTER TABLE samples ADD COLUMN taken_without_jobs_idle_visiting INTEGER NOT NULL DEFAULT 1440;
ALTER TABLE samples ADD COLUMN taken_without_jobs_unmaterialized INTEGER NOT NULL DEFAULT 1440;
ALTER TABLE samples ADD COLUMN taken_without_slots_free INTEGER NOT NULL DEFAULT 0;
CREATE TABLE recent (cohort INTEGER NOT NULL, time INTEGER NOT NULL, pool INTEGER NOT NULL, taken INTEGER NOT NULL,
    incomplete INTEGER NOT NULL, taken_with_jobs INTEGER NOT NULL, jobs_running INTEGER NOT NULL, jobs_idle INTEGER
    NOT NULL, jobs_held INTEGER NOT NULL, jobs_idle_visiting INTEGER NOT NULL, jobs_unmaterialized INTEGER NOT NULL,
    machines INTEGER NOT NULL, machines_unavailable INTEGER NOT NULL, slots_state_owner INTEGER NOT NULL,
    cpus_state_owner INTEGER NOT NULL, memory_mib_state_owner INTEGER NOT NULL, gpus_state_owner INTEGER NOT NULL,
    slots_state_unclaimed INTEGER NOT NULL, cpus_state_unclaimed INTEGER NOT NULL, memory_mib_state_unclaimed INTEGER
    NOT NULL, gpus_state_unclaimed INTEGER NOT NULL, slots_state_matched INTEGER NOT NULL, cpus_state_matched INTEGER
    NOT NULL, memory_mib_state_matched INTEGER NOT NULL, gpus_state_matched INTEGER NOT NULL, slots_state_claimed
    INTEGER NOT NULL, cpus_state_claimed INTEGER NOT NULL, memory_mib_state_claimed INTEGER NOT NULL,
    gpus_state_claimed INTEGER NOT NULL, slots_state_preempting INTEGER NOT NULL, cpus_state_preempting INTEGER NOT
    NULL, memory_mib_state_preempting INTEGER NOT NULL, gpus_state_preempting INTEGER NOT NULL, slots_state_backfill
    INTEGER NOT NULL, cpus_state_backfill INTEGER NOT NULL, memory_mib_state_backfill INTEGER NOT NULL,
    gpus_state_backfill INTEGER NOT NULL, slots_state_drained INTEGER NOT NULL, cpus_state_drained INTEGER NOT NULL,
    memory_mib_state_drained INTEGER NOT NULL, gpus_state_drained INTEGER NOT NULL, slots_state_unknown INTEGER NOT
    NULL, cpus_state_unknown INTEGER NOT NULL, memory_mib_state_unknown INTEGER NOT NULL, gpus_state_unknown INTEGER
    NOT NULL, slots_claimed INTEGER NOT NULL, cpus_claimed INTEGER NOT NULL, memory_mib_claimed INTEGER NOT NULL,
    gpus_claimed INTEGER NOT NULL, slots_free INTEGER NOT NULL, cpus_free INTEGER NOT NULL, memory_mib_free INTEGER
    NOT NULL, gpus_free INTEGER NOT NULL, slots_stranded INTEGER NOT NULL, cpus_stranded INTEGER NOT NULL,
    memory_mib_stranded INTEGER NOT NULL, gpus_stranded INTEGER NOT NULL, slots_unavailable INTEGER NOT NULL,
    cpus_unavailable INTEGER NOT NULL, memory_mib_unavailable INTEGER NOT NULL, gpus_unavailable INTEGER NOT NULL,
    slots_backfill_claimed INTEGER NOT NULL, cpus_backfill_claimed INTEGER NOT NULL, memory_mib_backfill_claimed
    INTEGER NOT NULL, gpus_backfill_claimed INTEGER NOT NULL, slots_refusing INTEGER NOT NULL, cpus_refusing INTEGER
    NOT NULL, memory_mib_refusing INTEGER NOT NULL, gpus_refusing INTEGER NOT NULL, slots_unmeasured INTEGER NOT NULL,
    cpus_unmeasured INTEGER NOT NULL, memory_mib_unmeasured INTEGER NOT NULL, gpus_unmeasured INTEGER NOT NULL,
    taken_without_machines INTEGER NOT NULL, taken_without_cpus INTEGER NOT NULL, taken_without_cpus_claimed INTEGER
    NOT NULL, taken_without_memory_mib INTEGER NOT NULL, taken_without_memory_claimed_mib INTEGER NOT NULL,
    taken_without_gpus INTEGER NOT NULL, taken_without_gpus_claimed INTEGER NOT NULL, taken_without_jobs_running
    INTEGER NOT NULL, taken_without_jobs_idle INTEGER NOT NULL, taken_without_jobs_held INTEGER NOT NULL,
    taken_without_cpus_refusing INTEGER NOT NULL, taken_without_jobs_idle_visiting INTEGER NOT NULL,
    taken_without_jobs_unmaterialized INTEGER NOT NULL, taken_without_slots_free INTEGER NOT NULL, PRIMARY KEY
    (cohort, time, pool)) STRICT, WITHOUT ROWID;
CREATE TABLE headings (id INTEGER PRIMARY KEY, book INTEGER NOT NULL, is_peak INTEGER NOT NULL, tags BLOB NOT NULL)
    STRICT;
CREATE INDEX headings_by_tags ON headings (tags, book, is_peak);
CREATE TABLE sheets (book INTEGER NOT NULL, step INTEGER NOT NULL, time INTEGER NOT NULL, pool TEXT NOT NULL, cells
    BLOB NOT NULL, UNIQUE (book, step, time, pool)) STRICT;
CREATE TABLE spans (pool TEXT NOT NULL, shard INTEGER NOT NULL, shards INTEGER NOT NULL, start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL, is_whole INTEGER NOT NULL, is_late INTEGER NOT NULL, unknown TEXT NOT NULL, unattributed
    TEXT NOT NULL) STRICT;
CREATE INDEX spans_in_order ON spans (pool, shard, start_ms);
CREATE TABLE bookmarks (pool TEXT NOT NULL, instance INTEGER NOT NULL, started_ms INTEGER NOT NULL, read_ms INTEGER
    NOT NULL, PRIMARY KEY (pool, instance)) STRICT, WITHOUT ROWID;
CREATE TABLE changes (id INTEGER PRIMARY KEY, pool TEXT NOT NULL, time_ms INTEGER NOT NULL, kind TEXT NOT NULL, name
    TEXT NOT NULL, detail TEXT NOT NULL, count INTEGER, first_ms INTEGER NOT NULL, identity INTEGER, witnesses TEXT
    NOT NULL) STRICT;
CREATE INDEX changes_in_order ON changes (pool, time_ms);
CREATE INDEX changes_by_identity ON changes (identity) WHERE identity IS NOT NULL;
CREATE TABLE witnesses (pool TEXT NOT NULL, instance INTEGER NOT NULL, started_ms INTEGER NOT NULL, last_change
    INTEGER NOT NULL, shard INTEGER NOT NULL, last_ms INTEGER, PRIMARY KEY (pool, instance)) STRICT, WITHOUT ROWID;
CREATE TABLE reader (id INTEGER NOT NULL) STRICT;
INSERT INTO reader VALUES (random());

-- Version 3: a bookmark's `instance` becomes that of a leaf's first run, which names its journal.
-- Its `run` is NULL where that is the same.
ALTER TABLE spans ADD COLUMN sampled_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spans ADD COLUMN is_bridged INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spans ADD COLUMN shift_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spans ADD COLUMN is_unconfirmed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spans ADD COLUMN is_unsettled INTEGER NOT NULL DEFAULT 0;
ALTER TABLE bookmarks ADD COLUMN run INTEGER;
ALTER TABLE witnesses ADD COLUMN origin INTEGER;
ALTER TABLE reader ADD COLUMN saved_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reader ADD COLUMN saves INTEGER NOT NULL DEFAULT 0;
CREATE TABLE placements (pool TEXT PRIMARY KEY, shift_ms INTEGER NOT NULL, unchecked_since_ms INTEGER) STRICT, WITHOUT
    ROWID;
CREATE TABLE doubts (pool TEXT NOT NULL, start_ms INTEGER NOT NULL, end_ms INTEGER NOT NULL, by_ms INTEGER NOT NULL,
    witness INTEGER) STRICT;
CREATE TABLE erased (pool TEXT NOT NULL, shard INTEGER NOT NULL, shards INTEGER NOT NULL, start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL, shift_ms INTEGER NOT NULL) STRICT;
CREATE TABLE closed_pools (pool TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE time_zones (since INTEGER PRIMARY KEY, name TEXT NOT NULL) STRICT;
CREATE TABLE sharing (pool TEXT NOT NULL, other TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL) STRICT;
CREATE TABLE thinned (step INTEGER PRIMARY KEY, until INTEGER NOT NULL) STRICT;
ALTER TABLE changes ADD COLUMN state TEXT;
UPDATE changes SET state = rtrim(substr(detail, 1, instr(detail, ' ')), ': ') WHERE kind = 'pool_state';

-- Version 4: the cores that waiting jobs ask for. Headings and sheets may be of the books 2 and 3.
ALTER TABLE samples ADD COLUMN cpus_pending INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN taken_without_cpus_pending INTEGER NOT NULL DEFAULT 1440;
ALTER TABLE recent ADD COLUMN cpus_pending INTEGER NOT NULL DEFAULT 0;
ALTER TABLE recent ADD COLUMN taken_without_cpus_pending INTEGER NOT NULL DEFAULT 1;

-- Version 5: finished jobs, whose times are in seconds. Headings and sheets may be of the books 4 to 7.
CREATE TABLE job_ids (hour INTEGER NOT NULL, source TEXT NOT NULL, pool TEXT NOT NULL, ids BLOB NOT NULL) STRICT;
CREATE INDEX job_ids_in_order ON job_ids (hour, source, pool);
CREATE TABLE job_sources (pool TEXT NOT NULL, source TEXT NOT NULL, began INTEGER, due_until INTEGER NOT NULL, PRIMARY
    KEY (pool, source)) STRICT, WITHOUT ROWID;
CREATE TABLE job_spans (pool TEXT NOT NULL, source TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL) STRICT;
CREATE INDEX job_spans_in_order ON job_spans (pool, source, until);
CREATE TABLE job_erasures (pool TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL) STRICT;
CREATE TABLE collectors (pool TEXT NOT NULL, address TEXT NOT NULL, PRIMARY KEY (pool, address)) STRICT, WITHOUT ROWID;
