"""The manual as a site; see `make docs`.

The sources' root is the repository's, so that links mean the same here as on a code host.
"""

import sys
from pathlib import Path

import hpcsel

sys.path.append(str(Path(__file__).parent / "site"))

project = "hpcsel"
release = hpcsel.__version__
copyright = "The hpcsel authors"

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "api_page",
    "folder_links",
    "navigation",
]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "store/README.md", "docs/**.md"]
exclude_patterns = [".*", "build"]

myst_heading_anchors = 4
default_role = "code"
highlight_language = "text"
smartquotes_action = "D"  # only dashes: a curled "DE" could not be pasted
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
napoleon_attr_annotations = False
toc_object_entries = False

html_theme = "furo"
html_title = f"hpcsel {release}"
html_extra_path = ["site/index.html"]
html_copy_source = False
