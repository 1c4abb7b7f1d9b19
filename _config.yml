title: One notion of truth?
author: The repeng-nb contributors
copyright: "2027"
only_build_toc_files: true

bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: "off" # papermill has executed them

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  home_page_in_navbar: true

sphinx:
  recursive_update: true
  config:
    # Jupyter Book's usual ones, less thebe, which loads from the network; and maths that does not.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
    # The reference is made from the docstrings, without the seconds that these take to import.
    # An annotation that joins one of their types to another with `|` must therefore be quoted.
    autodoc_mock_imports: [torch, transformers, accelerate]
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_rtype: false
    napoleon_use_ivar: true
    default_role: literal
    nb_render_markdown_format: myst
    bibtex_reference_style: author_year
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_context:
      default_mode: auto
    mathjax3_config:
      options: {enableMenu: false} # whose other renderers the build leaves out
    myst_heading_anchors: 3
    html_theme_options:
      navbar_persistent: []
