site_name: hedgerow
strict: true
use_directory_urls: false  # So that the pages also open from a folder, with no server.
hooks: [scripts/site_hooks.py]
watch: [README.md, CHANGELOG.md, python]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  palette: {primary: green}
  features: [content.code.copy, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            # The types are in the signatures, and one description may serve several arguments.
            docstring_options: {warnings: false}
            extensions: [scripts/site_hooks.py:HidePrivate]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - README.md
      - choosing.md
      - migrating.md
      - examples/README.md
  - Guides:
      - model.md
      - corrections.md
      - sure-answers.md
      - forecasting.md
      - streams.md
      - serving.md
      - command-line.md
      - few-labels.md
      - tree-bayes.md
      - learned-trees.md
      - forests.md
      - many-machines.md
  - Reference:
      - api.md
      - tables.md
      - plots.md
      - how-it-works.md
      - papers.md
      - benchmarks.md
      - limits.md
      - file-format.md
      - CHANGELOG.md
  - Development:
      - architecture.md
      - contributing.md
