<?xml version="1.0" encoding="UTF-8"?>
<databaseChangeLog xmlns="http://www.liquibase.org/xml/ns/dbchangelog"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://www.liquibase.org/xml/ns/dbchangelog http://www.liquibase.org/xml/ns/dbchangelog/dbchangelog-latest.xsd">
  <property name="key" value="varchar(36)" dbms="mysql"/>
  <property name="key" value="uuid" dbms="postgresql"/>
  <property name="key" value="int"/>
  <changeSet id="last" author="a" runOrder="last">
    <renameColumn tableName="flags" oldColumnName="late" newColumnName="later"/>
  </changeSet>
  <changeSet id="tables" author="a">
    <createTable tableName="SHIPS" remarks="It's a table">
      <column name="ID" type="bigint" autoIncrement="true"><constraints primaryKey="true"/></column>
      <column name="callSign" type="varchar(7)"><constraints nullable="false" unique="true" uniqueConstraintName="one_sign"/></column>
      <column name="flag" type="java.sql.Types.VARCHAR(2)" defaultValue="no"/>
      <column name="first" type="text"/>
      <column name="last" type="text"/>
      <column name="photo" type="longblob"/>
      <column name="built" type="datetime" defaultValueComputed="now()"/>
      <column name="tons" type="number(9,2)" defaultValueNumeric="0"/>
      <column name="active" type="boolean" defaultValueBoolean="true"/>
    </createTable>
    <createTable tableName="calls">
      <column name="id" type="${key}"><constraints primaryKey="true" primaryKeyName="calls_key"/></column>
      <column name="ship" type="bigint"><constraints references="ships(id)" foreignKeyName="calls_ship"/></column>
      <column name="fee" type="tinyint"><constraints nullable="false"/></column>
      <column name="note" type="clob"/>
    </createTable>
    <createTable tableName="flags"><column name="id" type="int"/></createTable>
    <createTable tableName="spare"><column name="id" type="int"/></createTable>
    <createView viewName="spares">SELECT id FROM spare</createView>
    <createView viewName="fees">SELECT id, note FROM calls</createView>
    <rollback><dropTable tableName="calls"/><sqlFile path="sql/undo.sql"/></rollback>
  </changeSet>
  <includeAll path="parts" relativeToChangelogFile="true"/>
  <include file="sql/formatted.sql"/>
  <include file="sql/for_tests.yaml" context="test"/>
  <include file="sql/ignored.yaml" ignore="true"/>
  <include file="gone.xml" errorIfMissing="false"/>
  <changeSet id="file" author="a">
    <sqlFile path="sql/plain.sql" relativeToChangelogFile="true"/>
    <sql dbms="oracle">ALTER TABLE flags ADD oracle_only int</sql>
  </changeSet>
  <changeSet id="there" author="a">
    <preConditions onFail="MARK_RAN"><not><columnExists tableName="calls" columnName="note"/></not></preConditions>
    <dropTable tableName="calls" cascadeConstraints="true"/>
  </changeSet>
  <changeSet id="either" author="a">
    <preConditions onFail="CONTINUE"><or><dbms type="mysql"/><tableExists tableName="ships"/></or></preConditions>
    <addColumn tableName="flags"><column name="late" type="int"/></addColumn>
  </changeSet>
</databaseChangeLog>
