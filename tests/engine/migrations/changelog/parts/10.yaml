databaseChangeLog:
  - changeSet:
      id: 1
      author: a
      changes:
        - mergeColumns: {tableName: ships, column1Name: first, column2Name: last, joinString: " ", finalColumnName: name, finalColumnType: varchar(80)}
        - addLookupTable: {existingTableName: ships, existingColumnName: flag, newTableName: countries, newColumnName: code, newColumnDataType: varchar(2)}
        - modifyDataType: {tableName: calls, columnName: fee, newDataType: bigint}
        - dropNotNullConstraint: {tableName: calls, columnName: fee}
        - addNotNullConstraint: {tableName: calls, columnName: ship}
        - dropDefaultValue: {tableName: ships, columnName: flag}
        - addDefaultValue: {tableName: calls, columnName: fee, defaultValueNumeric: 5}
        - dropUniqueConstraint: {tableName: ships, constraintName: one_sign}
        - dropAllForeignKeyConstraints: {baseTableName: calls}
        - dropPrimaryKey: {tableName: calls}
        - addPrimaryKey: {tableName: calls, columnNames: "id, ship"}
        - dropTable: {tableName: spare, cascadeConstraints: true}
        - renameView: {oldViewName: fees, newViewName: notes}
        - addColumn:
            tableName: flags
            columns:
              - column: {name: ten, type: int, constraints: {nullable: false}}
              - column: {name: gone, type: int}
      rollback:
        - dropTable: {tableName: ships}
  - changeSet:
      id: 2
      author: a
      objectQuotingStrategy: QUOTE_ALL_OBJECTS
      changes:
        - addColumn: {tableName: flags, columns: [{column: {name: LOUD, type: int}}]}
