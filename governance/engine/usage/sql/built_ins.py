"""What a database brings with it, so that no schema dump holds it."""

import re

from governance.engine.usage.catalog import Location

# The functions in pg_proc of PostgreSQL 15 with its contributed modules, some of later versions and of common
# extensions, and the words of SQL that a bracket may follow.
_FUNCTIONS = """
    abbrev abs acldefault aclexplode acos acosd acosh age akeys all amvalidate and any any_value area armor array as
    ascii asin asind asinh assert at atan atan2 atan2d atand atanh avals avg bernoulli between bit bit_and bit_count
    bit_length bit_or bit_xor bool bool_and bool_or bound_box box bpchar broadcast by cardinality case casefold
    cash_words cast cbrt ceil ceiling center char char_length character character_length chr cidr circle citext
    clock_timestamp coalesce col_description columns concat concat_ws conflict connectby convert convert_from
    convert_to corr cos cosd cosh cosine_distance cot cotd count covar_pop covar_samp crc32 crc32c crosstab
    crosstab2 crosstab3 crosstab4 crypt cube cume_dist currtid2 currval cursor_to_xml cursor_to_xmlschema
    database_to_xml database_to_xml_and_xmlschema database_to_xmlschema date date_add date_bin date_part
    date_subtract date_trunc datemultirange daterange dearmor dec decimal decode decrypt decrypt_iv defined degrees
    dense_rank diagonal diameter difference digest distinct div dmetaphone dmetaphone_alt each earth earth_box
    earth_distance else elsif encode encrypt encrypt_iv enum_first enum_last enum_range erf erfc every except
    execute exists exp explode explode_outer extract factorial family filter first first_value flatten float float4
    float8 floor format format_type gamma gc_to_sec gcd gen_random_bytes gen_random_uuid gen_salt generate_series
    generate_subscripts generator geography geometry get_bit get_byte get_current_ts_config get_raw_page
    getdatabaseencoding getpgusername greatest group grouping having height hmac host hostmask identifier if ilike
    in index initcap inline int int2 int4 int4multirange int4range int8 int8multirange int8range int_array_aggregate
    int_array_enum integer intersect interval intset is is_normalized is_valid isbn isbn13 isclosed isdefined
    isempty isexists isfinite ishorizontal ismn ismn13 isn_weak isopen isparallel isperp issn issn13 isvertical json
    jsonb justify_days justify_hours justify_interval key keys l2_distance lag last last_value lastval latitude lca
    lcm lead least left length levenshtein levenshtein_less_equal lgamma like like_escape limit line ll_to_earth ln
    localtime localtimestamp log log10 longitude loread lower lower_inc lower_inf lowrite lpad lseg ltree2text ltrim
    macaddr macaddr8 macaddr8_set7bit makeaclitem masklen max md5 merge_action metaphone min min_scale mod mode
    money multirange mxid_age name nameconcatoid nchar netmask network next nextval nlevel normal_rand normalize not
    notlike now npoints nth_value ntile nullif num_nonnulls num_nulls numeric nummultirange numnode numrange
    obj_description octet_length offset oid oidvectortypes on operator or over overlaps overlay parse_ident path
    pclose percent_rank percentile_cont percentile_disc pgrowlocks phraseto_tsquery pi plainto_tsquery point polygon
    popen posexplode position postgres_fdw_disconnect postgres_fdw_disconnect_all postgres_fdw_get_connections pow
    power precision query query_to_xml query_to_xml_and_xmlschema query_to_xmlschema querytree quote_ident
    quote_literal quote_nullable radians radius random random_normal range range_agg range_intersect_agg range_merge
    rank regclass repeat repeatable replace result_scan return reverse right rollup round row row_number
    row_security_active row_to_json rows rpad rtrim satisfies_hash_partition scale schema_to_xml
    schema_to_xml_and_xmlschema schema_to_xmlschema sec_to_gc session_user set_bit set_byte set_config set_limit
    set_masklen sets setseed setval setweight sha224 sha256 sha384 sha512 shobj_description show_limit show_trgm
    sign similar similar_escape similar_to_escape similarity sin sind sinh skeys slice slope some sort sort_asc
    sort_desc soundex split_part split_to_table sqrt stack statement_timestamp stddev stddev_pop stddev_samp
    strict_word_similarity string_agg string_to_array string_to_table strip strpos subarray subltree subpath substr
    substring sum svals system table table_to_xml table_to_xml_and_xmlschema table_to_xmlschema tan tand tanh
    tconvert text text2ltree text_soundex textlen then time time_bucket timeofday timestamp timestamptz timetz
    timezone transaction_timestamp translate treat trim trim_array trim_scale trunc tsmultirange tsquery_phrase
    tsrange tstzmultirange tstzrange tsvector_to_array tsvector_update_trigger tuple_data_split unaccent union uniq
    unistr unnest upc upper upper_inc upper_inf using value var_pop var_samp varbit varchar variance varying vector
    verify_heapam version websearch_to_tsquery when while width width_bucket word_similarity xid xslt_process zone
"""
_FAMILIES = """
    pg_ _pg_ st_ json_ jsonb_ array_ regexp_ regr_ uuid has_ to_ txid_ xml xpath dblink pgp_ ssl_ lo_ ts_ cube_
    hstore inet_ current_ make_ pgstat postgis hashtext
"""
_NAMES = frozenset(_FUNCTIONS.split())
_PREFIXES = tuple(_FAMILIES.split())
_SCHEMAS = re.compile(r"pg_.*|information_schema|account_usage|mysql|performance_schema|sys|_.*|region-.*")
_BIGQUERY_FAMILIES = ("safe", "net", "ml", "ai", "keys", "aead", "hll_count", "kll_quantiles")
_DATABASES = ("snowflake", "system", "information_schema")
_TABLES = re.compile(r"(?:pg|stl|stv|svl|svv|svcs|sys)_.*|dual|__\w+__|.*_seq|spatial_ref_sys|geo\w+_columns")


def is_built_in_function(name: Location) -> bool:
    """A name with a schema is left to `is_system`, as a team's own function may share a built-in one's name."""
    return not name.schema and (name.name in _NAMES or name.name.startswith(_PREFIXES))


def is_system(name: Location) -> bool:
    return name.database in _DATABASES or bool(_SCHEMAS.fullmatch(name.schema) or _TABLES.fullmatch(name.name))


def is_system_schema(name: Location) -> bool:
    """Surer than `is_system`: no team has a table of its own here, other than a temporary one."""
    return name.schema.startswith("pg_") or name.schema in ("information_schema", "performance_schema")


def is_from_extension(function: Location) -> bool:
    """Extensions are often put in a schema of their own, and a dump does not list what they hold."""
    if function.schema in _BIGQUERY_FAMILIES:  # which hold no tables, so `ml.features` is a team's own
        return True
    return function.schema in ("public", "extensions") and is_built_in_function(function._replace(schema=""))
