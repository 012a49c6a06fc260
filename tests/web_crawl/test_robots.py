import json
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from stook.sources.web.robots import RobotsFile, directives, product_token

CASES = Path(__file__).parents[3] / "shared" / "robots" / "cases.jsonl"


def allows(text, path, token="stook"):
    return RobotsFile(text.encode(), token).refusal(path) is None


@pytest.mark.parametrize(
    ("rules", "allowed", "refused"),
    [
        ("Disallow: /a\nAllow: /a/b", "/a/b/c /A", "/a /ab"),
        ("Disallow: /a\nAllow: /a", "/a", ""),
        ("Disallow: /*.pdf$", "/a.pdf?x /a.pdfs", "/a.pdf /a.pdf.pdf"),
        ("Disallow: /a*a$", "/a", "/aa /aba"),
        ("Disallow: /ツ\nDisallow: /%7Ex", "/x", "/%E3%83%84 /%e3%83%84 /~x"),
        ("Disallow: /a%2Fb\nDisallow: /c-%2A", "/a/b /c-d", "/a%2fb /c-*"),
        ("Disallow: /", "/robots.txt", "/robots.txt.old"),
        ("Disallow:\nUser-agent: other\nDisallow: /", "/", ""),
        ("Disallow: /a\r\rUser-agent: STOOK/1.0\rDisallow: /b # why", "/a", "/b"),
        ("Disallow: /a\nUser-agent: stookbot\nUser-agent: to\nDisallow: /b", "/b", "/a"),
        ("Disallow: /" + "*a" * 500 + "b", "/" + "a" * 2000, ""),
    ],
    ids=range(11),
)
def test_rfc_9309(rules, allowed, refused):
    text = f"\ufeffUser-agent: *\n{rules}"
    paths = allowed.split() + refused.split()
    assert [path for path in paths if allows(text, path)] == allowed.split()


def test_directives_may_name_a_robot():
    values = ["max-snippet: 20, noarchive", "other: noindex, nofollow", "Stook: NOFOLLOW"]
    assert directives(values, "stook") & {"noindex", "nofollow"} == {"nofollow"}


AGAINST_THE_RFC = {
    # Google's matcher does not normalise escapes.
    "correctness/non-ascii-paths, file 2, case 2",
    "correctness/non-ascii-paths, file 3, case 2",
    "correctness/non-ascii-paths, file 4, case 1",
    # It lets robots.txt forbid itself.
    "stress/327748, file 1, case 6",
    "stress/369883, file 1, case 6",
    "stress/369883, file 1, case 10",
    "stress/860237, file 1, case 10",
    # The robot's own name has digits, which no product token may have.
    "stress/369883, file 1, case 7",
    "stress/369883, file 1, case 8",
}


@pytest.mark.skipif(not CASES.exists(), reason="Google's robots.txt cases are not at hand")
def test_googles_cases_where_they_agree_with_the_rfc():
    wrong = set()
    for case in map(json.loads, CASES.read_text().splitlines()):
        url = urlsplit(case["url"])
        path = (url.path or "/") + "?" * ("?" in case["url"]) + url.query
        data = case["robots"].encode("utf-8", "surrogateescape")
        allowed = RobotsFile(data, product_token(case["agent"])).refusal(path) is None
        if case["standard"] and allowed != case["allowed"]:
            wrong.add(case["note"])
    assert wrong == AGAINST_THE_RFC
