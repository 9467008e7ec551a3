"""HTML templates. Everything put into one is escaped unless the template says otherwise."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
_environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render_template(name: str, **values: Any) -> str:
    """Return a file of `templates/`, filled in with these values."""
    return _environment.get_template(name).render(**values)
