"""Sizes that spark-lax refuses to pass, and sizes at which it changes strategy (docs/reference.md)."""

MAX_CLASSES = 10_000
MAX_GROUPS = 1_000
MAX_EXCLUDED = 100_000
MAX_QUESTIONS = 200
MAX_MULTI_CLASSES = 1_000
MAX_LABELS = 100
MAX_LEVELS = 1_000
MAX_MARKS_IN_AN_ANSWER = 10_000
MAX_MARKS_ON_A_TASK = 100_000
MAX_WORDS_IN_AN_ANSWER = 50_000
MAX_ANSWERS_TO_ALIGN = 1_000
MAX_PATH_LEVELS = 32
MAX_PATH_NAMES = 200_000
MAX_EXPORTED_TASKS = 250_000
MAX_ITEMS = 1_000_000
MAX_SHARDS = 1_000_000
# A vote must fit in 63 bits: 24 for its task, 24 for its worker and 14 for its class.
MAX_SHARD_ROWS = 16_000_000

# Methods that iterate send their whole table to every executor on each pass.
MAX_ITERATED_WORKERS = 1_000_000
MAX_CONFUSION_CELLS = 10_000_000
MAX_CONFUSION_CLASSES = 200

MAX_TEXT_FILES = 10_000
MAX_COLUMNS = 2_000
MAX_LABEL_CHARACTERS = 1_000_000
MAX_ROW_CHARACTERS = 16_000_000
MAX_VOTES_IN_A_ROW = 1_000_000
MAX_WORKER_FILES = 200
MAX_WORKBOOK_BYTES = 50_000_000
MAX_WORKBOOK_CELLS = 10_000_000

VOTES_PER_SHARD = 1_000_000
SCORES_PER_SHARD = 4_000_000
# From this size on, Python workers read a plain Parquet source themselves.
SCANNED_BYTES = 1_000_000
# Up to this many rows, with the stored ones that it needs, a batch is worked out in one Spark task.
ROWS_IN_ONE_PLACE = 2_000_000
# From this many tasks on, a store keeps its fairness rule for as long as that still fits.
FOLLOWED_TASKS = 100_000
# Up to this many votes, a store whose answers are not one class fits its model again with every batch.
ALWAYS_REFITTED_VOTES = 100_000
# Above this many workers, their table stays on the executors.
DRIVER_WORKERS = 200_000
# Up to this many items, a ranking has their whole covariance matrix, and the win rates of all their pairs.
JOINT_ITEMS = 1_000
# Above this many classes, `probabilities` leaves out those that nobody voted for.
LISTED_CLASSES = 32

# Up to this many rows, a frame in memory is sorted by its first column, and text output is one sorted file.
SORTED_ROWS = 1_000_000
# Of unpacked input: `--engine auto` takes Spark above this, and the memory engine refuses more than its share.
AUTO_MEMORY_BYTES = 1_000_000_000
SHARE_OF_MEMORY = 0.25
ASSUMED_MEMORY = 16_000_000_000
