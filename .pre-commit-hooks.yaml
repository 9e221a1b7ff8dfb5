- id: forewarn-check
  name: Check data contracts
  description: Blocks a breaking change whose notice has not been served. Needs no server.
  entry: forewarn check --against git:HEAD
  args: [contracts]
  language: python
  # Deleted files are never passed to a hook, and a migration can break a contract that did not change.
  pass_filenames: false
  always_run: true
- id: forewarn-lint
  name: Lint data contracts
  description: Finds errors in contracts, with file and line.
  entry: forewarn lint
  language: python
  files: (^|/)contracts/.*\.(ya?ml|json)$|\.odcs\.ya?ml$
- id: forewarn-consumer-check
  name: Find uses of deprecated fields
  description: Fails on SQL that uses a field which is gone or about to go.
  entry: forewarn consumer check
  language: python
  files: (?i)\.(p?sql|pgsql|mysql|bq|bqsql|hql|ddl|dml|sqlx)(\.(j2|jinja2?|tpl))?$|(^|/)(dbt_project|(models|snapshots|seeds)/.*)\.ya?ml$
  require_serial: true
