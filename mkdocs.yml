# Zensical reads this. Build with .ci/manual, which gathers the pages in build/manual, links intact.
site_name: sociolab
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false # so that the site also opens from a folder, in a room with no network

theme:
  font: false # nothing is fetched from elsewhere
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 4

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/packages]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - sociolab: README.md
      - docs/first-hour.md
      - A whole study: docs/tutorial.md
      - docs/install.md
      - docs/glossary.md
  - How to:
      - Run visits from the console: docs/console.md
      - Run a scan: docs/scan-day.md
      - Run a task in surgery: docs/surgery.md
      - Run a study online: docs/online.md
      - Analyse a study: docs/analysing.md
      - Repeat a paper: docs/papers.md
      - Write a model: docs/models.md
      - Write a paradigm: docs/own-paradigm.md
  - Tasks:
      - Built in:
          - docs/paradigms/prosocial.md
          - docs/paradigms/self-other.md
          - docs/paradigms/observational.md
          - docs/paradigms/ultimatum.md
          - docs/paradigms/bandit.md
      - Setting up:
          - docs/studies.md
          - docs/questions.md
          - docs/protocols.md
          - docs/stimuli.md
          - docs/designs.md
      - Recording:
          - docs/running.md
          - docs/data.md
  - Rooms:
      - docs/rigs.md
      - docs/rigs/laptop.md
      - docs/rigs/mri.md
      - docs/rigs/operating-room.md
      - docs/rigs/markers.md
      - docs/rigs/lsl.md
      - docs/rigs/emulated.md
  - Analyses:
      - docs/importing.md
      - docs/fitting.md
      - docs/stats.md
      - docs/statistics.md
      - docs/recovery.md
      - docs/alignment.md
      - docs/fmri.md
      - docs/voltammetry.md
      - docs/api.md
  - About:
      - docs/reproductions.md
      - docs/performance.md
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
