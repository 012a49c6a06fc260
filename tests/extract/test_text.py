"""Plain text, HTML, XML, Markdown and JSON."""

import pytest

from extract.samples import causes, words
from stook.extract import Options, extract

RUSSIAN = "Заявление на отпуск нужно подать за две недели до его начала, через отдел кадров."
JAPANESE = "会議室の予約は前日までに総務部へ連絡してください。よろしくお願いします。"
FRENCH = "Les employés reçoivent leur “congé” après une période d’essai de trois mois à l’été."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((FRENCH, each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        *((FRENCH, each) for each in ("utf-32", "cp1252")),
        *((RUSSIAN, each) for each in ("cp1251", "koi8-r", "cp866", "utf-16", "utf-16-le")),
        *((JAPANESE, each) for each in ("shift_jis", "euc-jp", "iso2022-jp", "utf-16")),
        ("x" * 300_000 + " café", "utf-8"),
        ("a +AGEAYg- b", "ascii"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_encodings(text, encoding):
    assert extract(text.encode(encoding), "a.txt").text == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_a_stated_encoding_settles_short_text_but_spares_unicode(encoding):
    result = extract("Crème £5".encode(encoding), "a.txt", Options(encoding="windows-1252"))
    assert result.text == "Crème £5"


def test_a_log_loses_its_colours():
    assert extract("\x1b[31mfailed\x1b[0m: café".encode(), "a.log").text == "failed: café"


def test_broken_utf8():
    data = (RUSSIAN * 5).encode()
    assert RUSSIAN in extract(data + b" \xff " + data, "a.txt", Options(encoding="utf-8")).text
    assert RUSSIAN in extract(data[:-2], "a.txt").text


def test_html_gives_what_a_browser_shows():
    page = """<!doctype html><title>T</title><style>p {color: red}</style><!-- remark -->
    <h1>Le<b>ave</b></h1><p>one<br>two</p><table><tr><td>gasket<td>flange</table>
    <script>secret()</script><template>later</template><p hidden>draft</p>
    <div style="color: red; display: none"><p>menu</div><img src=x alt="a heron">
    <input type=hidden value=token><input type=submit value=Send><script src="x.js"/>caf&eacute;"""
    assert (
        words(extract(page.encode(), "a.html")) == "Leave one two gasket flange a heron Send café"
    )


def test_every_meta_tag_is_a_property():
    page = b"""<html><meta name="Department" content="HR"><meta property="og:title" content="Leave">
    <meta name="tag" content="a"><meta name="tag" content="b"><meta name="DC.Creator" content="HR">
    <meta http-equiv="Content-Language" content="en"><meta name="date" content="2024-03-01">"""
    result = extract(page, "a.html")
    assert (result.title, result.author, result.created.year) == ("Leave", "HR", 2024)
    wanted = {"department": "HR", "tag": ["a", "b"], "content-language": "en"}
    assert wanted.items() <= result.properties.items()


@pytest.mark.parametrize("options", [Options(), Options(encoding="cp1252")])
def test_a_page_states_its_own_encoding(options):
    page = '<meta charset="Shift_JIS"><title>会議室</title>'.encode("shift_jis")
    assert extract(page, "a.html", options).title == "会議室"


def test_a_server_states_the_type_and_encoding():
    result = extract("<p>Да".encode("koi8-r"), "page", content_type="text/html; charset=KOI8-R")
    assert result.text == "Да"


def test_source_code_that_starts_with_markup_stays_whole():
    source = "<html><script>const heron = 1</script>"
    assert extract(source.encode(), "page.vue").text == source


def test_a_memo_is_not_mail():
    memo = "To: all\nFrom: HR\nSubject: leave\nRoom: 4\n\nText"
    assert extract(memo.encode(), "memo.txt").text == memo


def test_xml_gives_text_nodes():
    data = (
        "<?xml version='1.0' encoding='shift_jis'?><a k='v'><b>会議</b><b><![CDATA[x<y]]></b></a>"
    )
    assert words(extract(data.encode("shift_jis"), "a.xml")) == "会議 x<y"


def test_ill_formed_xml_keeps_its_text():
    result = extract(b"<a><b>fish & chips</b><c>peas &amp; gravy</a>", "a.xml")
    assert (words(result), causes(result)) == ("fish & chips peas & gravy", ["damaged"])


def test_svg_has_no_styles():
    data = b"<svg><style>.a{fill:red}</style><text>Floor plan</text></svg>"
    assert words(extract(data, "a.svg")) == "Floor plan"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown(newline):
    text = (
        "---\nauthor: HR\n---\n# Leave\n<!-- draft\nnote -->\nUse `<!-- x -->`.\n<style>p{}</style>"
    )
    result = extract(text.replace("\n", newline).encode(), "a.md")
    assert (result.title, result.author) == ("Leave", "HR")
    assert words(result) == "# Leave Use `<!-- x -->`."


def test_json_escapes_are_undone():
    data = rb'{"a": "caf\u00e9\nmenu \ud83d\ude00 C:\\new \ud83d"}'
    assert extract(data, "a.json").text == '{"a": "café\nmenu 😀 C:\\new \ufffd"}'
