"""Sphinx settings."""

import sys
from pathlib import Path

from rl_sampling import addresses

sys.path.insert(0, str(Path(__file__).parent / "_ext"))

project = html_title = "rl-sampling"
extensions = ["myst_parser", "sphinx_design", "sphinx.ext.autodoc"]
# What pages are made with.
extensions += ["code_cell", "anchors", "release_view", "source_notes", "install", "explorer", "search"]
extensions += ["freshness", "lint", "built_links"]  # what fails the build
exclude_patterns = ["_build", "src", "tests"]
nitpicky = True
highlight_language = "python"
smartquotes = False  # values and error texts stay as they are typed

myst_enable_extensions = ["alert", "colon_fence", "deflist"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"

html_theme = "furo"
html_baseurl = addresses.site()
if repository := addresses.repository():
    html_theme_options = {
        "source_repository": f"https://github.com/{repository}",
        "source_branch": "main",
        "source_directory": "docs/",
    }
templates_path = ["_templates"]
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_js_files = ["copy.js", "narrow.js", "release.js"]
html_favicon = "_static/icon.svg"
html_show_copyright = html_copy_source = html_use_index = False

# GitHub adds its line anchors with a script.
linkcheck_anchors_ignore_for_url = [r"https://github\.com/.*"]
