"""Stated limits, set well above real use. Input past one is refused before any work is done on it."""

MAX_TEXT_BYTES = 32 * 2**20
MAX_CLASSES = 1_000_000
MAX_DENSE_CLASSES = 20_000  # for methods that score every class
MAX_MODEL_BYTES = 4 * 2**30
# A member's table of features by outputs keeps fewer features rather than grow past this.
TABLE_BUDGET_BYTES = 256 * 2**20
