"""HTML pages that need nothing but themselves."""

import html
from collections.abc import Iterator
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from nodrop_results.wording import format_change


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nodrop_results"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["change"] = format_change
    environment.globals["plotly_js"] = get_plotlyjs()
    return environment


def render(template: str, **context: object) -> Iterator[str]:
    return _environment().get_template(template).generate(**context)


def plot_text(text: str) -> str:
    """Plotly reads tags in its labels, links among them."""
    return html.escape(text, quote=False)
