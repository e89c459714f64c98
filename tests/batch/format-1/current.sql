-- The current state of a sublink batch folder, for DuckDB 1.1 or later.
-- Run it inside the folder, or after: SET VARIABLE folder = 'path/to/the/folder';

CREATE OR REPLACE VIEW current_documents AS
WITH records AS (
    FROM read_parquet(coalesce(getvariable('folder'), '.') || '/documents/*.parquet', hive_partitioning = false)
), standing AS (
    -- The last word on each version of a PMID, by file name and then by place in the file.
    FROM records WHERE version IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY id, version ORDER BY source DESC, document DESC) = 1
)
FROM standing WHERE NOT deleted
QUALIFY row_number() OVER (PARTITION BY id ORDER BY version DESC) = 1
UNION ALL
-- Other formats have no versions, and their ids may be row numbers: nothing replaces these records.
FROM records WHERE version IS NULL;

CREATE OR REPLACE VIEW current_mentions AS
SELECT mentions.*, version, year
FROM read_parquet(coalesce(getvariable('folder'), '.') || '/mentions/*.parquet', hive_partitioning = false) AS mentions
JOIN current_documents USING (source, document, id);
