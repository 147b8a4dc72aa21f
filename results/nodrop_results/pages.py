"""HTML pages that need nothing but themselves."""

import html
from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from nodrop_results.metrics import format_change


def render(template: str, **context: object) -> Iterator[str]:
    environment = Environment(
        loader=PackageLoader("nodrop_results"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["change"] = format_change
    return environment.get_template(template).generate(plotly_js=get_plotlyjs(), **context)


def plot_text(text: str) -> str:
    """Plotly reads tags in its labels, links among them."""
    return html.escape(text, quote=False)
