"""Living in a process: memory, threads, progress, and where rows are kept."""

from steadfit._runtime.blas import single_threaded_blas
from steadfit._runtime.cpus import allowed_threads
from steadfit._runtime.memory import memory_limit, require_memory, row_blocks
from steadfit._runtime.optional import require
from steadfit._runtime.progress import SILENT, Progress
from steadfit._runtime.shards import (
    InMemory,
    Part,
    Result,
    RowBlock,
    Shards,
    add_fieldwise,
    draw_rows,
    stack_rows,
)
from steadfit._runtime.threads import map_in_threads, raise_if_abandoned
