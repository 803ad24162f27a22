"""The sizes past which a deposit is refused. The manual lists the same figures."""

RECORDS = 20_000_000
ARMS = 200
LABELS = 1_000
TASKS = 200
SLICE_VALUES = 1_000
RESPONSE_BYTES = 2**20
NESTING = 64
UNPACKED_BYTES = 4 * 2**30
RESULTS = 5_000_000
