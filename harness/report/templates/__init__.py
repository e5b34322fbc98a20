"""The page's templates. HTML is escaped by default, and Markdown by the filter `md`."""

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from harness.report.escaping import markdown

_ENVIRONMENT = Environment(
    loader=PackageLoader("harness.report"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters["md"] = markdown


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
