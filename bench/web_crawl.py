"""Times a whole crawl of a site against Scrapy, and weighs a frontier of a million addresses.

apt-get install nginx-light && pip install '.[bench]'
python -m bench.web_crawl
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import click

from bench.crawl import PAGE, STOOK, output, timed
from bench.report import machine, paragraph, table, write_between_markers

BEGIN = "<!-- web benchmark: begin (written by `python -m bench.web_crawl --write`) -->"
END = "<!-- web benchmark: end -->"
PACKAGE = "openjdk-17-doc"
SITE = "usr/share/doc/openjdk-17-jre-headless"
DEBS = Path.home() / ".cache" / "stook-bench" / "debs"
A_SITEMAP = 50_000


def unpack(into: Path) -> Path:
    DEBS.mkdir(parents=True, exist_ok=True)
    if not any(DEBS.glob(f"{PACKAGE}_*.deb")):
        subprocess.run(["apt-get", "download", PACKAGE], cwd=DEBS, check=True)
    output("dpkg", "-x", max(DEBS.glob(f"{PACKAGE}_*.deb")), into)
    return into / SITE


@contextmanager
def serving(root: Path, scratch: Path) -> Iterator[str]:
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        raise click.ClickException("nginx is not installed; see --help")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (scratch / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid pid; error_log error.log; events {{}}
        http {{
            {" ".join(f"{kind}_temp_path temp;" for kind in kinds)}
            types {{ text/html html; }} access_log off; sendfile on;
            server {{ listen 127.0.0.1:{port}; root {root}; }}
        }}"""
    )
    with subprocess.Popen([nginx, "-p", scratch, "-e", "stderr", "-c", "nginx.conf"]) as server:
        try:
            while server.poll() is None and not (scratch / "pid").exists():
                time.sleep(0.01)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def race(scratch: Path, runs: int) -> str:
    with serving(unpack(scratch / "package"), scratch) as url:
        start, printed = f"{url}/api/index.html", []
        spider = sys.executable, "-m", "bench.web_spider", start
        theirs = timed(lambda: printed.append(output(*spider)))
        homes = [(*STOOK, "--home", scratch / f"home-{run}") for run in range(runs)]
        ours = min(timed(lambda home=home: output(*home, "crawl", start)) for home in homes)
        again = timed(lambda: output(*homes[0], "crawl"))
    found = json.loads(output(*homes[0], "search", "--json", "filetype:html"))["total"]
    fetched = int(printed[0])
    if abs(found - fetched) > fetched / 100:
        raise click.ClickException(f"stook indexed {found:,} pages; Scrapy fetched {fetched:,}")
    rows = [
        (f"Scrapy {version('scrapy')}: fetch and follow", fetched, theirs),
        ("stook: crawl, extract and index", found, ours),
        ("stook: crawl again, nothing changed", found, again),
    ]
    cells = [
        (
            *(name, f"{pages:,}", f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}"),
            f"{pages / cost.seconds:,.0f}",
            f"{pages / cost.seconds / (fetched / theirs.seconds):.1f}x",
        )
        for name, pages, cost in rows
    ]
    return table(["", "Pages", "Seconds", "CPU seconds", "Pages a second", "Against Scrapy"], cells)


def weigh(scratch: Path, addresses: int) -> str:
    """Sitemaps fill the frontier. None of their pages exists, so a delay keeps it from draining."""
    root, home = scratch / "maps", scratch / "home"
    root.mkdir(parents=True)
    (root / "index.html").write_text("<p>A large site")
    with serving(root, scratch) as url:
        names = [f"map-{first}.txt" for first in range(0, addresses, A_SITEMAP)]
        for first, name in zip(range(0, addresses, A_SITEMAP), names, strict=True):
            numbers = range(first, min(first + A_SITEMAP, addresses))
            lines = (f"{url}/departments/unit-{n % 977}/reports/report-{n}.html\n" for n in numbers)
            (root / name).write_text("".join(lines))
        (root / "robots.txt").write_text("".join(f"Sitemap: {url}/{name}\n" for name in names))
        program = sys.executable, "-m", "bench.web_frontier"
        found, kilobytes = map(int, output(*program, url, home, str(addresses)).split())
    disk = sum(path.stat().st_size for path in home.rglob("*.frontier*"))
    return (
        f"With {found:,} addresses in its frontier, the crawling process peaked at "
        f"{kilobytes * 1024 / 1e6:,.0f} MB; the frontier took {disk / 1e6:,.0f} MB of disk."
    )


@click.command(help=__doc__)
@click.option("--runs", default=2, show_default=True, help="Of stook's crawl; the fastest counts.")
@click.option("--addresses", default=1_000_000, show_default=True, help="In the frontier.")
@click.option("--write", is_flag=True, help="Put the results in docs/performance.md.")
def main(runs: int, addresses: int, write: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="stook-web-") as scratch:
        setting = paragraph(
            f"Debian's {PACKAGE}, served by nginx on loopback, on {machine()}.",
            "Each time is that of a whole process. Scrapy runs once, with 32 requests at a time,",
            f"and uses one core; stook has its default settings and the fastest of {runs} runs.",
        )
        parts = setting, race(Path(scratch), runs), paragraph(weigh(Path(scratch, "f"), addresses))
    click.echo(text := "\n\n".join(parts))
    if write:
        write_between_markers(PAGE, text, "Crawling the web", BEGIN, END)


if __name__ == "__main__":
    main()
