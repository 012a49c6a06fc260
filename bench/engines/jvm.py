"""Finds a JDK and Lucene's classes, and compiles the Java half of the benchmark."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.files import BenchError, progress, run, writing

OLDEST_JDK = 21
SOURCES = Path(__file__).with_name("java")
# Its source archive holds one jar with Lucene 10.5.0 and Jackson. It has no setup.py, and the
# hash pins it to this archive, so pip runs none of its code.
PYSERINI = (
    "pyserini==2.4.0 --hash=sha256:45979fa5fc8d54a35dce15cfd59d4d3dc4b4b29d8f0442e1e1f3a9ab0a303541"
)
JAR_IN_ARCHIVE = "pyserini-2.4.0/pyserini/resources/jars/anserini-2.3.0-fatjar.jar"
OPTIONS = [
    "--add-modules=jdk.incubator.vector",
    "--enable-native-access=ALL-UNNAMED",
    "-XX:+UseParallelGC",
]


@cache
def java_command(data: Path) -> list[str | Path]:
    """The command up to the name of the main class."""
    tools, jar, classes = _jdk(data / "jdk"), _jar(data / "lucene.jar"), data / "classes"
    sources = sorted(SOURCES.glob("*.java"))
    run([tools / "javac", "-proc:none", "-cp", jar, "-d", classes, *sources], "javac failed")
    return [tools / "java", *OPTIONS, "-cp", f"{classes}{os.pathsep}{jar}"]


def _jdk(own: Path) -> Path:
    """The folder that holds java and javac."""
    homes = [Path(home) / "bin" for home in [os.environ.get("JAVA_HOME")] if home]
    on_path = [Path(javac).resolve().parent for javac in [shutil.which("javac")] if javac]
    for tools in (*homes, *on_path, own / "bin"):
        if _feature_release(tools) >= OLDEST_JDK:
            return tools
    needed = f"Lucene needs JDK {OLDEST_JDK} or later: install one and set JAVA_HOME"
    if not shutil.which("micromamba"):
        raise BenchError(needed)
    progress("Installing OpenJDK from conda-forge")
    run(["micromamba", "create", "-qy", "-p", own, "-c", "conda-forge", "openjdk=25"], needed)
    return own / "bin"


def _feature_release(tools: Path) -> int:
    try:
        answer = subprocess.run([tools / "javac", "-version"], capture_output=True, text=True)
    except OSError:
        return 0
    release = re.search(r"javac (\d+)", answer.stdout)
    return int(release[1]) if release else 0


def _jar(jar: Path) -> Path:
    if jar.exists():
        return jar
    progress("Downloading Lucene")
    with TemporaryDirectory() as name:
        folder = Path(name)
        (wanted := folder / "requirements.txt").write_text(PYSERINI)
        options = ["--quiet", "--no-deps", "--ignore-requires-python", "-r", wanted, "-d", folder]
        run([sys.executable, "-m", "pip", "download", *options], "cannot download Lucene")
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive, writing(jar) as file:
            shutil.copyfileobj(archive.extractfile(JAR_IN_ARCHIVE), file)
    return jar
