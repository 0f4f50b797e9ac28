"""Web pages, without their navigation."""

import contextlib

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborHTMLParser

from corpora.document import Reading
from corpora.readers.source import Source, title_of

_NOT_CONTENT = (
    "script, style, noscript, template, svg, nav, select, dialog, [role=navigation], [role=banner],"
    "[role=contentinfo], [role=search], [role=menu], [role=dialog], sup > a[href^='#'], a[href^='#'][class*=skip]"
)
_AROUND_CONTENT = (
    "header, footer, aside, #nav, #navigation, #menu, #sidebar, #header, #footer, .nav, .navbar, .navigation, .menu,"
    ".sidebar, .breadcrumb, .breadcrumbs, .footer, [id*=cookie-banner], [class*=cookie-banner],"
    "[id*=consent-banner], [class*=cookie-consent], [class*=cookie-notice]"
)
_MENU_ITEMS = 8
_OPTIONS = ConversionOptions(
    strip_tags=["a", "b", "strong", "i", "em", "u", "mark", "blockquote", "button"],
    sup_symbol="^",
    skip_images=True,
    compact_tables=True,
    extract_metadata=False,
    # Its own pruning drops forms, and some sites wrap the whole page in one.
    preprocessing=PreprocessingOptions(enabled=False),
)


def read_html(source: Source) -> Reading:
    page = LexborHTMLParser(source.text())
    title = page.css_first("head > title")
    text = page_as_markdown(page)
    return source.reading(text, title=title_of(text) or (title.text() if title else None))


def page_as_markdown(page: LexborHTMLParser) -> str:
    for node in reversed(page.css(f"{_NOT_CONTENT}, button:not([aria-expanded], h2 *, h3 *, h4 *, dt *)")):
        node.decompose()
    for panel in page.css(":is(h2, h3, h4, dt, button) + [hidden], [role=region][hidden], [role=tabpanel][hidden]"):
        with contextlib.suppress(KeyError):
            del panel.attrs["hidden"]  # Folded away until it is clicked, as a common question's answer is.
    for icon in page.css("td img[alt]"):
        icon.replace_with(icon.attrs["alt"] or "")
    mains = page.css("main, [role=main]")
    content = mains[0] if len(mains) == 1 and mains[0].text(strip=True) else page.body
    if content is None:
        return ""
    size = len(content.text())
    within = {node.mem_id for node in content.css("main *, [role=main] *, article *, section *")}
    for node in reversed(content.css(_AROUND_CONTENT)):
        # An article's own header or aside is content, and so is what holds the title or most of the page.
        if node.mem_id not in within and node.css_first("h1") is None and len(node.text()) < size / 2:
            node.decompose()
    for menu in reversed(content.css("header ul, [class*=menu] ul")):
        if len(links := menu.css("li > a")) >= _MENU_ITEMS and menu.text(strip=True) == "".join(
            each.text(strip=True) for each in links
        ):
            menu.decompose()
    return (convert(content.html or "", _OPTIONS).content or "").strip()
