--liquibase formatted sql
--property name:size value:12

--changeset a:1
ALTER TABLE flags ADD sized varchar(${size})
--rollback ALTER TABLE flags DROP sized;

--changeset a:2 context:"!prod" labels:v2
ALTER TABLE flags ADD not_in_prod int;
/* liquibase rollback
DROP TABLE flags;
*/

--changeset a:3 dbms:mysql
ALTER TABLE flags DROP id;

--changeset a:4 ignore:true
ALTER TABLE flags DROP id;

--changeset a:5 endDelimiter:/
--ignoreLines:1
ALTER TABLE flags DROP id
ALTER TABLE flags ADD one int
/
ALTER TABLE flags ADD two int
/
