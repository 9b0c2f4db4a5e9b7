"""What the manual's pages link to, type and call exists."""

import functools
import re

import pytest
from harness.program import ROOT
from test_docs import flags_in_help

PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "tests/**/*.md")
    for page in sorted(ROOT.glob(pattern))
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def prose(page):
    return BLOCK.sub("", page.read_text())


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(page.read_text()) if language in languages]


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def typed(page):
    """Shell lines without their comments, and code within sentences."""
    lines = [line for text in blocks(page, "sh") for line in text.replace("\\\n", "").splitlines()]
    lines += [line for text in blocks(page, "") for line in re.findall(r"^\$ (.*)", text, re.M)]
    return [re.sub(r"(^| )#.*", "", line) for line in lines] + spans(page)


def wrong(pages, find, is_right):
    found = [(page.name, item) for page in pages for item in find(page)]
    assert found
    return [(name, item) for name, item in found if not is_right(item)]


# ---- Links ----


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@functools.cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_their_anchors_resolve():
    def resolves(link):
        return link[0].exists() and (not link[1] or link[1] in anchors(link[0]))

    assert wrong(PAGES, links, resolves) == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - listed == set()


def test_pages_that_the_code_names_exist():
    def named(path):
        return re.findall(r"\bdocs/[\w-]+\.md", path.read_text(errors="replace"))

    folders = ("src", "include", "python", "make", "packaging", "bench", "scripts")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    files = [path for path in files if path.suffix != ".pyc"]
    assert wrong(files, named, lambda name: (ROOT / name).exists()) == []


# ---- Commands ----


def calls(line):
    """The words after each `ergtop` that is run, up to the end of its own arguments."""
    start = r"(?:^|\$\(|[|;&] |sudo |IMAGE |-- )(?:\w+=\S* )*ergtop(?: |$)"
    for rest in re.findall(rf"(?={start}(.*))", line):
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "X", rest)
        yield re.split(r" -- |\\?[|;&>)]", unquoted + " ")[0].split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sudo A=b ergtop run --json -- ls -l", [["run", "--json"]]),
        ("a=$(ergtop select -n 1) && ergtop -1 | tail -2", [["select", "-n", "1"], ["-1"]]),
        ("ergtop --price 'a | b' --csv > out", [["--price", "X", "--csv"]]),
        ("systemctl enable ergtop --now", []),
    ],
)
def test_calls_are_found(line, expected):
    assert list(calls(line)) == expected


def test_commands_and_their_flags_exist(ergtop):
    flags = functools.cache(lambda *command: flags_in_help(ergtop, *command).keys())

    def exists(words):
        command = [word for word in words[:1] if word[0] != "-"]
        named = {word.partition("=")[0] for word in words if word[0] == "-"}
        return named <= flags(*command)

    def find(page):
        return [words for line in typed(page) for words in calls(line)]

    assert wrong(PAGES, find, exists) == []


def test_the_flags_in_a_commands_tables_are_its_own(ergtop):
    def first_cells(page):
        cells = re.findall(r"^\| (`--.*?) \|", prose(page), re.M)
        return re.findall(r"`(--[\w-]+)", " ".join(cells))

    pages = {"usage": [[]], "record": [["record"], ["replay"]]}
    pages |= {name: [[name]] for name in ("run", "tune", "select", "report", "serve", "cluster")}
    for name, commands in pages.items():
        flags = {flag for command in commands for flag in flags_in_help(ergtop, *command)}
        assert wrong([ROOT / f"docs/{name}.md"], first_cells, flags.__contains__) == []


def test_make_targets_exist():
    makefiles = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("make/*.mk")])
    targets = " ".join(re.findall(r"^([a-z][\w -]*):(?!=)", makefiles, re.M)).split()

    def find(page):
        return re.findall(r"\bmake ([a-z][\w-]*)", "\n".join(typed(page)))

    assert wrong(PAGES, find, targets.__contains__) == []


def test_paths_in_the_tree_exist():
    def find(page):
        path = r"(?<![\w/.-])(?:src|tests|scripts|packaging|examples|bench|include)/[\w./*-]*"
        return re.findall(path, "\n".join(typed(page)))

    pages = [page for page in PAGES if page.parent in (ROOT, ROOT / "docs")]
    assert wrong(pages, find, lambda path: any(ROOT.glob(path.rstrip("/")))) == []


# ---- The C and Python APIs ----


def test_c_names_are_in_the_header():
    name = r"\b(?:erg|ERG)_[A-Za-z]\w*"
    declared = set(re.findall(name, (ROOT / "include/ergtop.h").read_text()))
    pages = [page for page in ROOT.glob("docs/*.md") if page.name != "architecture.md"]
    assert (
        wrong(pages, lambda page: re.findall(name, page.read_text()), declared.__contains__) == []
    )


def test_python_examples_import_and_call_what_exists(python):
    examples = [text for page in ROOT.glob("docs/*.md") for text in blocks(page, "python")]
    checked = python(f"""
        import ast, inspect
        import ergtop

        checked = 0
        for example in {examples!r}:
            nodes, names = list(ast.walk(ast.parse(example))), {{"ergtop": ergtop}}
            for node in nodes:
                # The callbacks import their frameworks; tests/heavy/test_training.py runs them.
                if isinstance(node, ast.ImportFrom) and node.module != "ergtop.huggingface":
                    exec(ast.unparse(node), names)
            for call in (node for node in nodes if isinstance(node, ast.Call)):
                path = ast.unparse(call.func)
                if path.split(".")[0] in names:
                    keywords = {{keyword.arg: None for keyword in call.keywords}}
                    inspect.signature(eval(path, names)).bind(*call.args, **keywords)
                    checked += 1
        show(checked)
    """)
    assert checked >= 10
