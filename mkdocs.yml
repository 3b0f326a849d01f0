site_name: steadfit
site_description: scikit-learn estimators for data that is not clean, on a C++ core
site_dir: build/site
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [tools/site_hooks.py]
watch: [README.md, CHANGELOG.md, python/steadfit]
extra_css: [style.css]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            # Docstrings list parameters and attributes on the class, as scikit-learn's do.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: index.md
  - install.md
  - tutorial.md
  - glossary.md
  - CHANGELOG.md
  - Labels and votes:
      - From votes to labels: consensus.md
      - From votes to a model: crowd.md
      - votes.md
      - buying-votes.md
      - crowd-model.md
      - ldl4c.md
      - ldl4c-model.md
      - evaluation.md
  - Dirty tables:
      - Cleaning a table: cleaning.md
      - cleaning-method.md
      - tables.md
      - Monitoring a process: monitoring.md
      - detector.md
      - rgdr.md
  - In use:
      - columns.md
      - reports.md
      - data.md
      - errors.md
      - other-libraries.md
      - saving.md
      - processes.md
      - dask.md
  - Results:
      - crowd-results.md
      - ldl4c-results.md
      - cleaning-results.md
      - tables-results.md
      - rgdr-results.md
      - speed.md
  - API reference:
      - reference/classifiers.md
      - reference/tables.md
      - reference/metrics.md
      - reference/model_selection.md
      - reference/datasets.md
      - reference/plot.md
      - reference/dask.md
      - reference/files.md
  - Developing:
      - architecture.md
      - extending.md
      - cpp.md
