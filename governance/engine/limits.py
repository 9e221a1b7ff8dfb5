"""The most that Forewarn reads. Input past a limit is refused, with a message that names the limit."""

MAX_DOCUMENT_BYTES = 5_000_000
MAX_MIGRATION_BYTES = 4 * MAX_DOCUMENT_BYTES  # of a folder of migrations, or of a dump that is given as a schema
MAX_DUMP_BYTES = 100_000_000  # a schema dump
MAX_MANIFEST_BYTES = 300_000_000  # a dbt manifest on disk
MAX_NESTING = 100  # lists and mappings inside one another; one level of fields takes two
MAX_VALUES = 1_000_000  # in one document, once its aliases are expanded
MAX_ALIAS_VALUES = 200_000  # what aliases may add to a document
MAX_FIELDS = 50_000
MAX_NAME_LENGTH = 255
MAX_PATH_LENGTH = 500  # as written: orders.lines[].sku
MAX_SLUG_LENGTH = 100
MAX_VERSION_LENGTH = 50
MAX_NOTICE_DAYS = 3650
MAX_SUNSET_DAYS = 3660  # from today
