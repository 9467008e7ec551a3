"""Sphinx's settings for the site. Its source is the whole repository, so links mean what they do in the Markdown."""

import re
from importlib import metadata

project = "patience-gym"
release = metadata.version(project)
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["*.md", "docs/**.md"]
exclude_patterns = [".*", "agents", "envs", "results", "runs", "site", "tests"]
myst_heading_anchors = 3
smartquotes = False  # They would turn a flag's two hyphens into a dash.
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_extra_path = ["index.html"]


def add_contents(app, name, source):
    """Make the sidebar from the README's table of pages, and from the list of games."""
    if name == root_doc:
        for caption, links in re.findall(r"^\| \*\*(.+?)\*\* \|(.*)", source[0], re.MULTILINE):
            pages = [f"{title} <{page}>" for title, page in re.findall(r"\[(.+?)\]\(([^)]+)\.md\)", links)]
            if pages:
                source[0] += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```\n"])
    elif name == "docs/games/index":
        pages = re.findall(r"\]\(([\w-]+)\.md\)", source[0])
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", *pages, "```\n"])


def setup(app):
    app.connect("source-read", add_contents)
