"""What deploy/ runs, as plain processes behind nginx."""

import json
import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import requests

from tests.support.cast import PASSWORD
from tests.support.deployment import DOCKERFILE, SERVICES, Deployment, Proxy
from tests.support.mail import MailServer, text_of
from tests.support.orders import ORDERS
from tests.support.postgres import COUNTING, Postgres, Watched
from tests.support.programs import wait_until
from tests.support.redis import Redis
from tests.support.server import ROOT

ADMIN = "admin@example.com"


def session(proxy, **headers):
    http = requests.Session()
    http.trust_env, http.verify = False, str(proxy.certificate)
    http.headers.update(headers)
    return http


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        proxy = Proxy(tmp_path_factory.mktemp("proxy"))
        postgres, redis, mail = map(stack.enter_context, (Postgres(**COUNTING), Redis(), MailServer()))
        settings = {"FOREWARN_URL": proxy.url, "EMAIL_URL": mail.url}
        deployment = stack.enter_context(Deployment(tmp_path_factory.mktemp("site"), postgres, redis, **settings))
        deployment.run("migrate")
        for service in ("web", "worker", "beat"):
            deployment.start(service)
        said = deployment.run("web", "forewarn", "manage", "bootstrap", "--email", ADMIN)
        proxy.upstream = deployment.port
        stack.enter_context(proxy)
        api = stack.enter_context(session(proxy, Authorization=f"Bearer {said.stdout.split()[-1]}"))
        wait_until(lambda: api.get(f"{proxy.url}/readyz").ok, "the first sweep")
        link = re.search(r"https://\S+", said.stderr)[0]
        yield SimpleNamespace(
            url=proxy.url, proxy=proxy, postgres=postgres, mail=mail, deployment=deployment, api=api, link=link
        )


def post(site, route, **body):
    answer = site.api.post(f"{site.url}/api/v1/{route}", json=body)
    assert answer.ok, answer.text
    return answer.json()


def get(site, route):
    return site.api.get(f"{site.url}/api/v1/{route}").json()


def announce(site, name):
    """Deprecate a field that a new team reads, and return the email that it gets."""
    post(site, "teams/", slug=name, name=name)
    post(site, "channels/", team=name, kind="email", target=f"{name}@example.com")
    post(site, "contracts/", team=name, document=ORDERS.replace("orders", name))
    post(site, "consumers/", slug=f"{name}-report", team=name)
    post(site, "subscriptions/", consumer=f"{name}-report", contract=name)
    post(site, "deprecations/", contract=name, field="note")
    return text_of(wait_until(lambda: site.mail.to(f"{name}@example.com"), "the announcement")[0])


def submit(site, http, address, **form):
    http.get(address)
    form["csrfmiddlewaretoken"] = http.cookies["csrftoken"]
    return http.post(address, form, headers={"Origin": site.url})


def test_a_person_signs_in_over_tls_and_follows_the_link_in_a_notice(site):
    with session(site.proxy) as first, session(site.proxy) as http:
        submit(site, first, site.link, password=PASSWORD)
        assert submit(site, http, f"{site.url}/sign-in/", email=ADMIN, password=PASSWORD).url == f"{site.url}/"
        assert all(cookie.secure for cookie in http.cookies)
        page = http.get(re.search(rf"{site.url}/deprecations/\S+", announce(site, "sales"))[0])
        assert page.ok and "sales.note" in page.text
        assert http.get(f"{site.url}/static/forewarn.css").headers["Content-Type"].startswith("text/css")
    assert "/password/[redacted]" in site.proxy.log
    assert site.link.split("/")[-2] not in site.proxy.log + site.deployment.output("web-1")


def test_a_worker_syncs_a_connection_and_a_script_gets_from_its_address_to_an_incident(site):
    shop = Watched(site.postgres)
    shop.run("CREATE TABLE parcels (id int PRIMARY KEY, carrier text, weight int)")
    shop.add_logins("tracker", can_use_tables=True)
    shop.run("SELECT carrier FROM parcels", user="tracker")
    connection = post(site, "connections/", name="shop", url=shop.url)
    [row] = wait_until(lambda: get(site, "discovered/")["results"], "the first sync")
    assert (row["table"], row["readers"], row["contract"]) == ("public.parcels", ["tracker"], None)

    post(site, "teams/", slug="shipping", name="Shipping")
    reader = {"login": "tracker", "team": "shipping", "contact": "tracker@example.com"}
    post(site, "discovered/contracts/", tables=[row["id"]], team="shipping", consumers=[reader])
    usage = f"deprecations/{post(site, 'deprecations/', contract='parcels', field='carrier')['id']}/usage/"
    wait_until(lambda: [each["status"] for each in get(site, usage)["results"]] == ["active"], "the next sync")

    shop.run("ALTER TABLE parcels DROP COLUMN weight")
    post(site, f"connections/{connection['id']}/sync/")
    wait_until(lambda: "parcels.weight" in "".join(map(text_of, site.mail.to(reader["contact"]))), "the alert")


def test_no_request_fails_and_notices_go_on_once_postgresql_has_restarted(site):
    def statuses():
        return {site.api.get(f"{site.url}/api/v1/teams/").status_code for _ in range(40)}

    assert statuses() == {200}
    site.postgres.stop()
    site.postgres.start()
    assert statuses() == {200}
    assert "refunds.note" in announce(site, "refunds")
    assert site.deployment.exited() == {}


def test_without_the_database_it_is_alive_but_not_ready(site):
    site.postgres.stop()
    try:
        assert (site.deployment.healthy("web"), site.api.get(f"{site.url}/readyz").status_code) == (True, 503)
    finally:
        site.postgres.start()


def test_the_workers_health_check_passes(site):
    assert site.deployment.healthy("worker")


def test_the_deployment_checks_are_clean(site):
    checked = site.deployment.run("web", "forewarn", "manage", "check", "--deploy", "--fail-level", "WARNING")
    assert "no issues" in checked.stdout


def test_metrics_are_served_beside_the_proxy_and_not_through_it(site):
    assert site.api.get(f"{site.url}/metrics").status_code == 404
    assert "forewarn_sweep_age_seconds" in site.api.get(f"http://127.0.0.1:{site.deployment.port}/metrics").text


def test_plain_http_is_sent_to_https(site):
    answer = site.api.get(f"http://127.0.0.1:{site.proxy.plain_port}/teams/", allow_redirects=False)
    assert answer.headers["Location"] == "https://forewarn.example.com/teams/"


def test_the_proxy_passes_a_body_larger_than_its_usual_limit(site):
    padded = ORDERS + "# a remark\n" * 110_000
    assert post(site, "checks/", document=padded)["verdict"] == "pass"


def test_requests_are_logged_as_json(site):
    lines = [json.loads(line) for line in site.deployment.output("web-1").splitlines() if line.startswith("{")]
    assert "/readyz" in [line.get("path") for line in lines]


def test_every_process_shares_one_data_folder_and_one_key():
    ours = [service for service in SERVICES.values() if "build" in service]
    assert [service["volumes"] for service in ours] == [["data:/data"]] * 4
    assert all("FOREWARN_SECRET_KEY:?" in service["environment"]["FOREWARN_SECRET_KEY"] for service in ours)
    assert "ENV FOREWARN_DATA_DIR=/data\n" in DOCKERFILE and "\nUSER 10001\n" in DOCKERFILE


def test_the_image_copies_only_what_exists_and_is_not_ignored():
    copied = {name for line in re.findall(r"^COPY (?!--)(.*) \S+$", DOCKERFILE, re.MULTILINE) for name in line.split()}
    admitted = re.findall(r"^!(.*)$", (ROOT / "deploy/Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert copied == set(admitted) and all((ROOT / name).exists() for name in copied)


def test_the_alert_rules_name_only_metrics_that_exist(site):
    served = site.api.get(f"http://127.0.0.1:{site.deployment.port}/metrics").text
    named = set(re.findall(r"forewarn_\w+", (ROOT / "deploy/alerts.yaml").read_text()))
    assert named and named <= set(re.findall(r"^forewarn_\w+", served, re.MULTILINE))
