"""From a request to stored rows: planning the work, and feeding it to Dask."""
