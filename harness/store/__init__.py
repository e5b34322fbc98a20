"""Every row ever computed, as Parquet parts. docs/format.md describes the files."""
