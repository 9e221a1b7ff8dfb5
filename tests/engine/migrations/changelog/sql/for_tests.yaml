databaseChangeLog:
  - changeSet: {id: 1, author: a, changes: [{sql: {sql: ALTER TABLE flags ADD for_tests int}}]}
