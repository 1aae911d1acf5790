import itertools
from collections import namedtuple

import pytest
from common import LONG

from motefield.cli import main

Ending = namedtuple("Ending", "status out err")


@pytest.fixture
def cli(capsys):
    """cli(*arguments) is the exit status, stdout and stderr of the command."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Ending(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def command(cli):
    """command(*arguments) is the exit status, and all that was printed."""

    def run(*arguments):
        status, out, err = cli(*arguments)
        return status, out + err

    return run


@pytest.fixture
def succeed(cli):
    """As `cli`, for a command that must exit with 0."""

    def run(*arguments):
        printed = cli(*arguments)
        assert printed.status == 0, printed.err
        return printed

    return run


@pytest.fixture
def file(tmp_path):
    def write(*lines, name="in.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(lines), "utf-8")
        return path

    return write


# Every browser test runs on the first screen. `make validate` adds the others.
_SCREENS = [
    "-".join(screen)
    for screen in itertools.product(("chromium", "firefox"), ("desktop", "phone"), ("light", "dark"))
]


@pytest.fixture(
    scope="module", params=[_SCREENS[0], *(pytest.param(name, marks=LONG) for name in _SCREENS[1:])]
)
def screen(request, program):
    """A browser, a width and a colour scheme, in Tokyo's zone. `screen.name` says which."""
    playwright = pytest.importorskip("playwright.sync_api")
    kind, size, scheme = request.param.split("-")
    options = {
        "viewport": {"width": 390 if size == "phone" else 1366, "height": 850},
        "timezone_id": "Asia/Tokyo",
    }
    with playwright.sync_playwright() as driver:
        if kind == "chromium":
            path = program("chromium", "chromium")
            browser = driver.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])
            context = browser.new_context(**options, color_scheme=scheme, has_touch=size == "phone")
        else:  # a stock Firefox takes its colour scheme only from its preferences
            browser = driver.firefox.launch(
                channel="moz-firefox",
                executable_path=program("firefox-esr", "firefox-esr"),
                firefox_user_prefs={
                    "layout.css.prefers-color-scheme.content-override": int(scheme == "light")
                },
            )
            context = browser.new_context(**options)
        context.name = request.param
        context.set_default_timeout(180_000)
        yield context
        browser.close()


@pytest.fixture
def visit(screen):
    """visit(url) opens a page, which must raise no error, fit the screen, and ask for nothing elsewhere."""
    page, faults, urls = screen.new_page(), [], ["blob:", "data:"]
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(tuple(urls)) or faults.append(request.url))

    def open_page(url):
        urls.append(url)
        page.goto(url)
        return page

    yield open_page
    cut_off = page.evaluate(
        "[document.documentElement, ...document.querySelectorAll('section, .rows')]"
        ".filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText.slice(0, 40))"
    )
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.close()
    assert (faults, cut_off) == ([], [])
    assert (int(background[4:].split(",")[0]) < 60) == ("dark" in screen.name)
