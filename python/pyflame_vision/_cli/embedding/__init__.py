"""The job behind `embed`: the parts of a source, as Parquet files of keys and vectors."""
