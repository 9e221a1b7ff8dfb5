"""Filling in a page's form as a browser without JavaScript would."""

from html import unescape
from html.parser import HTMLParser

from django.utils.html import strip_tags


def words(response):
    return " ".join(unescape(strip_tags(response.text)).split())


class _Inputs(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._area, self._select = {}, None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if tag == "textarea":
            self._area, self.values[name] = name, [""]
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in given or self._select not in self.values):
            self.values[self._select] = [given.get("value")]
        elif tag == "input" and name and kind != "file" and (kind not in ("radio", "checkbox") or "checked" in given):
            self.values.setdefault(name, []).append(given.get("value", "on" if kind == "checkbox" else ""))

    def handle_data(self, text):
        if self._area:
            self.values[self._area] = [text.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self._area = None


def inputs(response):
    parser = _Inputs()
    parser.feed(response.text[response.text.index("<main") :])
    return parser.values


def resubmit(response, **changed):
    """Post all that the page's inputs hold back to its address, with some changed."""
    return response.client.post(response.wsgi_request.get_full_path(), inputs(response) | changed)
