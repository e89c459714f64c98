
CREATE OR REPLACE VIEW current_topics AS
SELECT topics.*, version, year
FROM read_parquet(coalesce(getvariable('folder'), '.') || '/topics/*.parquet', hive_partitioning = false) AS topics
JOIN current_documents USING (source, document, id);
