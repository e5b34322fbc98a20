"""The statistics of a run: everything between its stored rows and its report."""
