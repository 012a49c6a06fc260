"""The thesaurus, best bets, spelling, completion, "more like this" and `unmatched`."""

import pytest

import stook
from query.shelf import Shelf, cases

BOARD = stook.Viewer(["group:board"])
CLOSED = stook.Access.of(allow=["group:board"])


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    documents = {
        "leave": {"title": "Leave policy", "body": "Annual leave is granted by your manager."},
        "off": "Ask your manager for time off.",
        "apart": "Switch off the lights in time.",
        "hr": {"body": "Human resources policy", "author": "Ana Ruiz"},
        "acronym": "HR handbook",
        "budget": {"url": "https://shelf.test/budget.pdf", "body": "The budget policy."},
        "copy": "The budget  policy.",
        "budgie": "A budgie handbook",
        "french": "Les congés sont accordés par la société.",
        "chinese": "年假申請表",
        "pump": "Centrifugal pump impeller and gasket maintenance",
        "pump2": "Replacing the impeller gasket of a centrifugal pump",
        "pump3": "Bicycle pump",
        "secret": {"body": "zx90417733 merger impeller", "access": CLOSED},
        **{f"open{n}": {"url": f"file:///{n}.txt", "body": f"merger {n}"} for n in range(2)},
        **{
            f"closed{n}": {"url": f"file:///{n}.pdf", "body": "merger 0", "access": CLOSED}
            for n in range(3)
        },
    }
    return Shelf(
        tmp_path_factory.mktemp("assistance"),
        documents,
        thesaurus=(
            ("leave", "time off", "congé", "年假"),
            ("HR", "human resources"),
            ("IT", "computing"),
        ),
        best_bets=(
            stook.BestBet(("holiday", "time off"), "https://shelf.test/?leave"),
            stook.BestBet(("takeover",), "https://shelf.test/?secret"),
            stook.BestBet(("holiday",), "https://shelf.test/?gone"),
            stook.BestBet(("minutes",), "/0.txt"),
        ),
        scopes={"Corporate": "filetype:pdf OR author:ana", "Whole intranet": ""},
    )


@cases("""
    leave => chinese french leave off
    time off => apart chinese french leave off
    congés => chinese french leave off
    年假 => chinese french leave off
    manager time off => leave off
    "time off" => off
    +leave => leave
    hr => acronym hr
    is it granted => leave
    human resource handbook => acronym
    policy -hr => budget copy leave
""")
def test_the_thesaurus(shelf, query, expected):
    assert shelf.found(query) == expected


def test_the_thesaurus_serves_the_classic_dialect(shelf):
    assert shelf.found("human resources", dialect="classic") == "acronym hr"
    assert shelf.found('"human resources"', dialect="classic") == "hr"


@cases("""
    Holidays => leave
    booking time off => leave
    off time =>
    policy -holiday =>
    takeover =>
    minutes => open0
""")
def test_best_bets(shelf, query, expected):
    assert shelf.names(shelf.catalog.search(query).best_bets) == expected


@cases("""
    budgte => budget
    Anual leave => Annual leave
    ANUAL leave => ANNUAL leave
    "anual leave" polcy filetype:pdf => "annual leave" policy filetype:pdf
    vudget => budget
    centrefugel => centrifugal
    sosiete => société
    budgets =>
    budget -polcy =>
    polc* =>
    qqqqqq =>
""")
def test_did_you_mean(shelf, query, expected):
    assert shelf.catalog.search(query).suggestion == (expected or None)


@cases("""
    $contents Anual Polcy => $contents Annual Policy
    anual leave & polcy => annual leave & policy
""")
def test_did_you_mean_in_the_classic_dialect(shelf, query, expected):
    assert shelf.catalog.search(query, dialect="classic").suggestion == expected


@cases("""
    budg => budget, budgie
    Budg => Budget, Budgie
    handbook budg => handbook budgie
    handbook OR budg => handbook OR budget, handbook OR budgie
    policy AND budg => policy AND budget
    "annual le => "annual leave"
    filetype:pdf budg => filetype:pdf budget
    filetype:p => filetype:pdf
    author:ru => author:"Ana Ruiz"
    policy -author:"ana r => policy -author:"Ana Ruiz"
    merger filetype: => merger filetype:txt
    title:pol => title:policy
    年假 => 年假申請表
    soci => société
    zx9 =>
    budget AND =>
""")
def test_completion(shelf, query, expected):
    assert ", ".join(shelf.catalog.complete(query)) == expected


def test_only_those_who_may_read_a_word_are_offered_it(shelf):
    catalog = shelf.catalog
    assert catalog.search("zx90417734").suggestion is None
    assert catalog.search("zx90417734", viewer=BOARD).suggestion == "zx90417733"
    assert catalog.complete("zx9", viewer=BOARD) == ["zx90417733"]
    assert shelf.names(catalog.search("takeover", viewer=BOARD).best_bets) == "secret"


def test_refiners_and_copies_are_of_visible_documents(shelf):
    results = shelf.catalog.search("merger", refine="filetype", fold=True)
    assert (results.total, results.refiners) == (2, {"filetype": [("txt", 2)]})
    assert not any(hit.copies for hit in results.hits)


def test_the_same_text_folds(shelf):
    results = shelf.catalog.search("budget", fold=True)
    assert (results.total, [hit.copies for hit in results.hits]) == (2, [[shelf.urls["copy"]]])


def test_scopes(shelf):
    assert shelf.found("policy", scope="corporate") == shelf.found("", scope="Corporate")
    assert shelf.found("policy", scope="corporate") == "budget hr"
    assert shelf.found("policy", scope="Whole intranet") == shelf.found("policy")


def test_more_like_this(shelf):
    assert shelf.names(shelf.catalog.similar(shelf.urls["pump"]).hits) == "pump2 pump3"
    assert shelf.catalog.similar(shelf.urls["secret"]).hits == []


@cases("""
    annual leave =>
    what is the annual walrus => walrus
    annual walrus "big tusk" tus* => walrus; "big tusk"; tus*
    annual (walrus OR seal) => (walrus OR seal)
    annual -manager => NOT manager
    annual filetype:pdf filetype:doc size>5 => (filetype:pdf OR filetype:doc); size>5
    annual filetype:pdf title:leave => filetype:pdf
    annual title:(walrus OR seal) => title:(walrus OR seal)
    annual NEAR(0) manager => (annual NEAR(0) manager)
    annual time off walrus => walrus
    is it walrus => walrus
    annual - walrus => walrus
    the => the
""")
def test_unmatched_names_what_a_document_fails(shelf, query, expected):
    assert "; ".join(shelf.catalog.unmatched(shelf.urls["leave"], query)) == expected
