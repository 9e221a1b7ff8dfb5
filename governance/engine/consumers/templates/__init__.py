"""From a file that holds Jinja to the SQL that it may give, with no dbt and no database."""
