from decimal import Decimal

import pytest

from governance.engine.errors import InputError
from governance.engine.quality.files import validate_file
from tests.engine.quality.support import broken_rules, contract, csv_rows, field

SALES = contract([field("date", "day"), field("timestamp", "at"), field("number", "sum", {"minimum": 0})])
CLEAN = "day,at,sum\n2027-01-31,2027-02-03 21:30:00,1234.5\n2027-02-03,,12\n"


@pytest.fixture
def split(tmp_path):
    def run(*rows, delimiter=";", **options):
        (tmp_path / "data.csv").write_text("\n".join([delimiter.join(["day", "at", "sum"]), *rows]), encoding="utf-8")
        outputs = {"valid": tmp_path / "valid.csv", "quarantine": tmp_path / "bad.csv"}
        return validate_file(tmp_path / "data.csv", SALES, **outputs, **options)

    return run


@pytest.mark.parametrize(
    "rows",
    [
        ("31/01/2027;03/02/2027 21:30;1234,5", "03/02/2027;;12"),
        ("1/31/2027;2/3/2027 9:30:00 PM;1234.5", "2/3/2027;;12"),
        ("31.01.2027;03.02.2027 21:30:00;1.234,5", "03.02.2027;;12"),
        ("2027/01/31;2027/02/03 21:30;1\xa0234,5", "2027/02/03;;12"),
        ("31 Jan 2027;February 3, 2027 21:30;1234.5", "3 Feb 2027;;12"),
    ],
)
def test_a_spelling_with_one_meaning_reads_as_a_clean_file_and_is_named(split, tmp_path, rows):
    assert "Dates in day were read as" in split(*rows).warnings[0]
    assert (tmp_path / "valid.csv").read_text() == CLEAN


def test_dates_that_could_be_day_or_month_first_are_refused_with_the_option(split):
    with pytest.raises(InputError, match="--date-format dd/MM/yyyy or --date-format MM/dd/yyyy"):
        split("01/02/2027;;1", "03/04/2027;;1")


@pytest.mark.parametrize("written", ["dd/MM/yy", "dd/mm/yy", "%d/%m/%y"])
def test_the_options_settle_what_is_ambiguous(split, tmp_path, written):
    split("01/02/27;;1,234", "2027-03-04;;1.000", date_format=written, decimal_comma=True)
    assert (tmp_path / "valid.csv").read_text() == "day,at,sum\n2027-02-01,,1.234\n2027-03-04,,1000\n"


@pytest.mark.parametrize(
    ("rows", "quarantined", "option"),
    [
        (("2027-01-31;;1", "31/01/2027;;1", "30/01/2027;;1"), 2, "--date-format"),
        (("31/01/2027;;1", "01/31/2027;;1"), 2, "--date-format"),
        (("31/01/27;;1",), 1, "--date-format"),
        ((";;1,234", ";;5"), 1, "--decimal-comma"),
        ((";;1,5", ";;2.5"), 1, "--decimal-comma"),
    ],
)
def test_a_doubtful_spelling_is_quarantined_and_the_option_is_named(split, rows, quarantined, option):
    result = split(*rows)
    assert result.quarantined == quarantined
    assert option in result.warnings[0]


def test_one_decimal_comma_in_a_comma_separated_file_is_a_mistake(split):
    assert split(',,"1,5"', ",,2", delimiter=",").quarantined == 1


def test_the_quarantine_keeps_the_spelling_and_validates_once_repaired(split, tmp_path):
    split("31.01.2027;;1,5", "30.01.2027;;-2,5")
    bad = tmp_path / "bad.csv"
    assert [(row["day"], row["sum"]) for row in csv_rows(bad)] == [("30.01.2027", "-2,5")]
    bad.write_text(bad.read_text().replace("-2,5", "2,5"))
    assert validate_file(bad, SALES).passed


def test_a_misspelt_value_does_not_pass_by_going_through_quarantine(split, tmp_path):
    split("2027-01-31;;1.5", "31/01/2027;;1", "2027-01-31;;2,5")
    assert validate_file(tmp_path / "bad.csv", SALES).quarantined == 2


@pytest.mark.parametrize("written", ["dmy", "HH:mm", "%d/%m/%Y %Q"])
def test_an_unknown_date_format_is_refused(split, written):
    with pytest.raises(InputError, match="format"):
        split("31/01/2027;;1", date_format=written)


def test_mm_between_day_and_year_in_a_contract_is_the_month():
    promise = contract([field("date", options={"format": "dd/mm/yyyy"})])
    assert broken_rules(promise, [{"x": "31/12/2027"}, {"x": "12/31/2027"}]) == [[], ["type"]]


def test_a_long_decimal_in_a_record_is_judged_on_every_digit():
    promise = contract([field("number", physicalType="decimal(30,2)")])
    records = [{"x": Decimal("12345678901234567.89")}, {"x": Decimal("12345678901234567.891")}]
    assert broken_rules(promise, records) == [[], ["scale"]]
