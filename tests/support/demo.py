"""`forewarn up --demo` as a real process."""

import re
from html import unescape
from urllib.parse import urljoin

from tests.support.server import Server


class Demo(Server):
    @property
    def link(self):
        return re.search(r"http\S+", self.output).group()

    def enter(self):
        return self.http.get(self.link, timeout=60)

    def press(self, path, **data):
        self.enter()
        token = next(cookie.value for cookie in self.http.cookies if "csrf" in cookie.name)
        answer = self.http.post(self.url + path, data={**data, "csrfmiddlewaretoken": token}, timeout=120)
        assert answer.ok, answer.text
        return answer

    def results(self, route):
        return self.page(f"/api/v1/{route}").json()["results"]

    def crawl(self, key):
        """Open every link, but only one of those with the same `key`. Returns the addresses of the pages."""
        waiting, seen, pages = [("/", ""), ("/demo/sent/", "")], set(), []
        while waiting:
            address, parent = waiting.pop(0)
            if key(address) in seen:
                continue
            seen.add(key(address))
            answer = self.page(address)
            assert answer.status_code == 200, f"{address}, linked from {parent}"
            if 'class="app"' in answer.text:
                assert "is made up" in answer.text, address
                pages.append(address)
                waiting += [(link, address) for link in self._links(answer)]
        return pages

    def _links(self, answer):
        for written in re.findall(r'<a [^>]*href="([^"]+)"', answer.text):
            link = urljoin(answer.url, unescape(written)).split("#")[0]
            if link.startswith(self.url):
                yield link.removeprefix(self.url)
