"""Random documents and permissions, from few enough parts that they often meet."""

from datetime import UTC, datetime

from hypothesis import strategies as st

import stook

WORDS = [
    *("a", "the", "leave", "leaves", "leaving", "Leave", "run", "running", "runner", "7", "2026"),
    *("crème", "creme", "cre\u0300me", "généralités", "generalites", "général", "Straße"),
    *("strasse", "getUserName", "user", "users", "HTMLParser", "C++", "C#", "c", "北", "北京"),
    *("京都", "한국", "ﬁle", "file", "ｆｉｌｅ", "KT-4471-B", "internationalisation"),
]
PRINCIPALS = ["user:a", "user:b", "group:x", "group:y", "uid:7", "authenticated", "anyone"]

word = st.sampled_from(WORDS)
principal = st.sampled_from(PRINCIPALS)
gate = st.lists(st.tuples(st.sampled_from([True, True, False]), principal), max_size=4)
access = st.just(stook.Access.of(allow=["anyone"])) | st.builds(
    stook.Access, st.lists(gate, min_size=1, max_size=2)
)
viewer = st.sampled_from([stook.UNRESTRICTED, None]) | st.builds(
    stook.Viewer, st.lists(principal, max_size=3)
)
# Runs of one word take frequencies and positions past what a byte holds.
run = st.builds(lambda one, count: " ".join([one] * count), word, st.sampled_from([17, 254, 300]))
text = st.lists(st.one_of([word] * 12 + [run]), max_size=12).map(" ".join)
url = st.builds("test://host/{}/{}".format, st.integers(0, 9), st.sampled_from(["", "leave.txt"]))
document = st.builds(
    stook.Document,
    url=url,
    title=st.lists(word, max_size=2).map(" ".join),
    body=text,
    access=access,
    modified=st.sampled_from([None, *(datetime(year, 1, 1, tzinfo=UTC) for year in (1960, 2026))]),
    language=st.sampled_from([None, None, "fr", "de"]),
)
