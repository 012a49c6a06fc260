import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

from stook_server.web.api.operations import OPERATIONS
from stook_server.web.api.parameters import Parameters
from web.rig import Site, eventually

LEAVE = "https://intranet.example/hr/leave.docx"
SECRET = "smb://files/hr/Q1%20%232/dismissals.xlsx"


def titles(response: httpx.Response) -> list[str]:
    assert response.status_code == 200, response.text
    return sorted(hit["title"] for hit in response.json()["hits"])


def test_the_answer_is_that_of_the_command_line(site: Site, alice: httpx.Client) -> None:
    asked = "q=leave&catalog=main&limit=3&offset=1&sort=modified:desc&refine=filetype"
    options = "--catalog main --limit 3 --offset 1 --sort modified:desc --refine filetype"
    printed = site.run("search", "leave", "--as", "alice", "--json", *options.split())
    assert alice.get(f"/api/search?{asked}").json() == json.loads(printed)
    assert json.loads(printed)["total"] == 4


def test_get_and_post_agree_and_empty_parameters_are_absent(alice: httpx.Client) -> None:
    plain = alice.get("/api/search?q=annual+leave")
    assert titles(plain) == ["Leave policy"]
    blank = "/api/search?q=annual%20leave&catalog=&limit=&offset=&sort=&refine=&"
    assert alice.get(blank).content == plain.content
    assert alice.post("/api/search", json={"query": "annual leave"}).content == plain.content
    narrow = alice.get("/api/search?q=annual&fields=url,title&count=false").json()
    assert (narrow["total"], narrow["hits"]) == (None, [{"url": LEAVE, "title": "Leave policy"}])


def test_site_server_parameters(bob: httpx.Client) -> None:
    assert titles(bob.get("/api/search?qu=leave+and+not+manager&ct=main")) == ["Welcome"]
    assert titles(bob.get("/api/search?qu=leave+annual")) == []  # side by side is a phrase


def test_a_token_searches_as_its_viewer_or_as_whom_it_may_name(site: Site) -> None:
    own, trusted = site.token(who=("bob",)), site.token("search", "impersonate")
    assert titles(site.client(token=own).get("/api/search?q=garden")) == []
    assert site.client(token=own).get("/api/search?q=garden&as=group:hr").status_code == 403
    front_end = site.client(token=trusted)
    found = front_end.get("/api/search?q=garden&as=user:x&as=group:hr")
    assert titles(found) == ["Planned dismissals"]
    assert front_end.get("/api/search?q=garden&as=").status_code == 400


def test_a_wrong_token_does_not_fall_back_on_the_session(site: Site) -> None:
    refused = site.client("alice", token="wrong").get("/api/search?q=leave")
    assert refused.status_code == 401
    assert refused.headers["www-authenticate"].startswith("Bearer")


@pytest.mark.parametrize("path", OPERATIONS)
def test_strangers_are_refused_everywhere(stranger: httpx.Client, path: str) -> None:
    assert stranger.post(path, json={}).status_code == 401
    assert stranger.get(path).status_code == (405 if OPERATIONS[path].writes else 401)


@pytest.mark.parametrize("path", [path for path, each in OPERATIONS.items() if each.writes])
def test_neither_a_cookie_nor_a_search_token_can_write(site: Site, path: str) -> None:
    assert site.client(token=site.token()).post(path, json={}).status_code == 403
    code = site.accounts.sessions.new_owner_code()
    owner = site.client()
    owner.get("/signin/owner", params={"code": code})
    assert owner.get("/api/search?q=garden").json()["total"] == 1
    assert owner.post(path, json={}).status_code == 401


def test_visitors_see_what_anyone_may(
    stranger: httpx.Client, configure: Callable[..., None]
) -> None:
    configure("anonymous = true")
    assert titles(stranger.get("/api/search?q=leave")) == ["Welcome"]
    assert stranger.get("/api/search?q=leave&as=group:hr").status_code == 401
    assert stranger.get("/search?q=leave").status_code == 200
    assert stranger.get("/register").headers["location"].startswith("/signin")


def test_completions_previews_and_likes_keep_secrets(
    alice: httpx.Client, bob: httpx.Client
) -> None:
    assert alice.get("/api/complete?q=zx9").json() == {"completions": ["zx90417733"]}
    assert bob.get("/api/complete?q=zx9").json() == {"completions": []}
    assert alice.get("/suggest?q=zx9").json() == ["zx9", ["zx90417733"]]
    assert bob.get("/suggest?q=zx9").json() == ["zx9", []]
    preview = alice.get("/api/preview", params={"url": SECRET, "q": "leave"}).json()
    assert [preview["text"][start:end] for start, end in preview["highlights"]] == ["leave"]
    for path in "/api/preview", "/api/similar", "/api/download":
        closed, absent = (bob.get(path, params={"url": url}) for url in (SECRET, SECRET + "x"))
        assert (closed.status_code, closed.content) == (absent.status_code, absent.content)


def test_documents_are_added_closed_and_deleted(site: Site, bob: httpx.Client) -> None:
    pusher, url = site.client(token=site.token("push")), "https://crm.example/7"

    def send(path: str, **values: object) -> Any:
        return pusher.post(path, json={"catalog": "wiki", **values}).json()

    def found(client: httpx.Client) -> int:
        return client.get("/api/count?q=quokka").json()["total"]

    document = {"url": url, "body": "quokka", "allow": ["group:staff"]}
    assert send("/api/documents", documents=[document]) == {"added": 1}
    eventually(lambda: found(bob))
    closed = {"url": url, "allow": ["group:staff"], "deny": ["user:bob"]}
    assert send("/api/documents/access", documents=[closed]) == {"changed": 1}
    eventually(lambda: not found(bob))
    assert found(site.client("alice")) == 1
    assert send("/api/documents/delete", urls=[url]) == {"deleted": 1}
    eventually(lambda: not found(site.client("alice")))


@pytest.mark.parametrize("path", ["", "/access", "/delete"])
@pytest.mark.parametrize("name", ["notes.txt", "old.zip#inner/otter.txt"])
def test_a_push_does_not_tell_which_files_were_crawled(site: Site, path: str, name: str) -> None:
    def refusal(url: str) -> str:
        documents = [{"url": url, "allow": ["anyone"]}]
        body = {"urls": [url]} if path == "/delete" else {"documents": documents}
        answer = pusher.post(f"/api/documents{path}", json=body)
        assert answer.status_code == 400
        return answer.text.replace(url, "URL")

    crawled = f"{site.files.as_uri()}/{name}"
    assert site.home.open_catalog("main").listing(crawled)
    with site.client(token=site.token("push")) as pusher:
        assert refusal(crawled) == refusal(crawled + "2")


def test_a_notified_file_is_crawled_again(site: Site, bob: httpx.Client) -> None:
    urls = [site.write("new.txt", "wombat").as_uri(), "https://elsewhere.example/"]
    answer = site.client(token=site.token("push")).post("/api/notify", json={"urls": urls})
    assert answer.json() == {"queued": 1}
    eventually(lambda: titles(bob.get("/api/search?q=wombat")) == ["new.txt"])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ("", "'q' is missing"),
        ("q=a&limt=3", "unknown parameter 'limt'; the nearest known one is 'limit'"),
        ("q=a&viewer=group:hr", "the nearest known one is 'as'"),
        ("q=a&q=b", "more than once"),
        ("q=%ff", "not UTF-8"),
        ("q=a&limit=many", "limit"),
        ("q=a&limit=-1", "limit"),
        ("q=a&limit=10001", "limit"),
        ("q=a&offset=99999999999999999999999", "offset"),
        ("q=a&catalog=wikki", "did you mean 'wiki'"),
        ("q=a&sort=nonsense", "nonsense"),
        ("q=a&timezone=../x", "time zone"),
        ("q=size>big", "column"),
    ],
)
def test_a_wrong_request_is_told_its_fault(alice: httpx.Client, asked: str, cause: str) -> None:
    refused = alice.get(f"/api/search?{asked}")
    assert refused.status_code == 400
    assert cause in refused.json()["error"]["message"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[1]",
        b"\xff",
        b'{"documents": [{"url": "a:b", "allow": [], "properties": ' + b'{"a":' * 9000,
        b'{"documents": [{"url": "a:b", "allow": ["anyone"], "denny": ["user:bob"]}]}',
        b'{"documents": [{"url": "a:b", "allow": ["anyone"], "deny": ["user:bob"], "deny": []}]}',
    ],
    ids=range(6),
)
def test_wrong_json_is_refused(site: Site, body: bytes) -> None:
    refused = site.client(token=site.token("push")).post("/api/documents", content=body)
    assert (refused.status_code, refused.json()["error"]["code"]) == (400, "usage")


def test_a_large_body_is_refused_whether_or_not_it_says_its_size(alice: httpx.Client) -> None:
    body = b" " * (1 << 20) + b'{"query": "leave"}'
    for content in body, iter([body]):
        assert alice.post("/api/search", content=content).status_code == 413


def test_real_answers_fit_the_description(alice: httpx.Client, stranger: httpx.Client) -> None:
    described = stranger.get("/api/openapi.json").json()
    validate(described)
    for name, kind in described["components"]["schemas"].items():
        assert "properties" in kind, name
        kind["additionalProperties"] = False
    for path, asked in [
        ("/api/search", {"q": "leave", "refine": "filetype,modified", "group": "author"}),
        ("/api/search", {"q": "canteen OR otter OR holiday", "fold": "true", "explain": "true"}),
        ("/api/search", {"q": "size>big"}),
        ("/api/count", {"q": "leave"}),
        ("/api/complete", {"q": "lea"}),
        ("/api/similar", {"url": LEAVE}),
        ("/api/preview", {"url": LEAVE, "q": "leave"}),
        ("/api/catalogs", {}),
    ]:
        answer = alice.get(path, params=asked)
        assert answer.is_success == (asked.get("q") != "size>big"), answer.text
        response = described["paths"][path]["get"]["responses"][str(answer.status_code)]
        schema = response["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": described["components"]}).validate(
            answer.json()
        )


def test_the_manual_has_every_path_and_parameter() -> None:
    manual = (Path(__file__).parents[2] / "docs" / "http-api.md").read_text()
    for path, operation in OPERATIONS.items():
        names = () if operation.writes else Parameters(operation.request).fields
        assert [name for name in (path, *names) if f"`{name}`" not in manual] == []


def test_only_listed_sites_may_read_answers(
    alice: httpx.Client, configure: Callable[..., None]
) -> None:
    def shared_with(origin: str, method: str = "GET") -> str | None:
        answer = alice.request(method, "/api/search?q=leave", headers={"origin": origin})
        return answer.headers.get("access-control-allow-origin")

    assert shared_with("https://intranet.example") is None
    configure(tables='[server.page]\norigins = ["https://intranet.example"]')
    assert shared_with("https://intranet.example") == "https://intranet.example"
    assert shared_with("https://intranet.example", "OPTIONS") == "https://intranet.example"
    assert shared_with("https://intranet.example.net") is None


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "localhost:1@x", ""])
def test_other_host_names_are_refused(alice: httpx.Client, host: str) -> None:
    for path in "/api/search?q=leave", "/search?q=leave", "/metrics", "/opensearch.xml":
        assert alice.get(path, headers={"host": host}).status_code == 400
    assert alice.get("/healthz", headers={"host": host}).text == "ok\n"


def test_metrics_are_for_this_machine_and_for_administrators(
    site: Site, stranger: httpx.Client, alice: httpx.Client
) -> None:
    def samples(response: httpx.Response) -> set[str]:
        families = text_string_to_metric_families(response.text)
        return {sample.name for family in families for sample in family.samples}

    alice.get("/api/search?q=zx90417733")
    local = samples(stranger.get("/metrics"))
    assert "stook_requests_total" in local
    assert "stook_documents" not in local  # it would count what they may not read
    forwarded = {"x-forwarded-for": "192.0.2.1"}
    assert stranger.get("/metrics", headers=forwarded).status_code == 401
    assert alice.get("/metrics", headers=forwarded).status_code == 403
    full = site.client(token=site.token("admin")).get("/metrics", headers=forwarded)
    assert "stook_documents" in samples(full)
    assert "zx9" not in full.text
