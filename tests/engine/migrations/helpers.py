from governance.engine.errors import Doubt
from governance.engine.formats import load, load_files, migration_options

CREATE = "CREATE TABLE t (id int);"


def add(name):
    return f"ALTER TABLE t ADD {name} int;"


def replayed(files, dialect="postgres", **options):
    with migration_options.stated(**options):
        return load_files(files, dialect=dialect)


def script(text, dialect="postgres"):
    return load(text, format="sql", dialect=dialect)


def tables(contract):
    return {table.name: " ".join(field.name for field in table.fields) for table in contract.tables}


def doubts(contract):
    return [each for each in contract.warnings if isinstance(each, Doubt)]


def threatens(contract, table):
    return any(each.may_reach(table) for each in doubts(contract))


def warning(contract, code):
    [found] = [each.message for each in contract.warnings if each.code == code]
    return found


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
