"""Running replicates: the block runner, and the child process that keeps it from harm."""
