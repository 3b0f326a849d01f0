"""Living in a process: memory, threads, progress, and where rows are kept."""
