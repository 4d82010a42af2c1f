# `make docs` copies the pages to `docs_dir`.
site_name: fastrec
docs_dir: target/manual
site_dir: target/site
use_directory_urls: false
theme:
  name: readthedocs
markdown_extensions: [pymdownx.superfences]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            filters: ["!^_"]

nav:
  - README.md
  - Start:
      - Installing: docs/platforms.md
      - Tutorial: docs/tutorial.md
      - docs/migrating.md
      - examples/README.md
  - Write:
      - docs/writing.md
      - docs/sources.md
      - docs/formats.md
      - docs/images.md
      - docs/labels.md
      - docs/annotations.md
      - docs/splits.md
      - docs/layouts.md
      - docs/writer.md
      - docs/scale.md
  - Read and train:
      - docs/datasets.md
      - docs/open-dir.md
      - docs/table.md
      - docs/loader.md
      - docs/transforms.md
      - docs/detection.md
      - docs/tensorflow.md
      - docs/tensorboard.md
      - docs/records.md
      - docs/object-stores.md
  - Reference:
      - docs/api.md
      - docs/format.md
      - docs/bench.md
      - docs/performance.md
      - CHANGELOG.md
  - Develop:
      - CONTRIBUTING.md
      - docs/development.md
