# `make docs` builds the site into site/, and fails on a broken link or anchor.
site_name: spark-lax
docs_dir: ../docs
site_dir: ../site
# The pages then also work when they are opened from a disk.
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - tutorial.md
  - Jobs:
      - inputs.md
      - judges.md
      - budget.md
      - nightly.md
      - fairness.md
      - marks.md
  - Topics:
      - methods.md
      - answers.md
      - rates.md
      - ranking.md
      - warehouse.md
      - agreement.md
      - deployment.md
      - crowd-kit.md
  - Reference:
      - python.md
      - summaries.md
      - commands.md
      - reference.md
      - glossary.md
      - formats.md
  - Measurements:
      - accuracy.md
      - performance.md
  - Development:
      - architecture.md
      - extending.md

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

hooks:
  - mkdocs_hooks.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_overloads: false
            heading_level: 3
            members_order: source
            inherited_members: true
            show_if_no_docstring: true
            filters: ["!^_"]
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
