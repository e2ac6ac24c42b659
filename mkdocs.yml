site_name: bootwise
site_description: Error bars that hold their stated level, also where the textbook bootstrap fails
strict: true
exclude_docs: |
  *.py
  __pycache__/
theme:
  name: readthedocs
  highlightjs: false

validation:
  omitted_files: warn

nav:
  - Start: index.md
  - Guide:
      - Which method when: methods.md
      - Regression: regression.md
      - Regression's default: regression-default.md
      - Robust losses: regression-robust.md
      - Panels and clusters: panels.md
      - Series: series.md
      - An event study: event-study.md
      - Any statistic: statistics.md
      - Comparisons and tests: comparisons.md
      - PCA: pca.md
      - Theory: theory.md
      - Command line: command-line.md
      - Tables: tables.md
      - Plots: plots.md
      - Audit: audit.md
      - Simulation: simulation.md
      - Clusters and large data: scaling.md
      - Published experiments: reproduce.md
      - From SciPy and R: migrating.md
      - Assumptions and limits: limits.md
  - API: api.md
  - Coverage:
      - Regression: coverage/regression.md
      - Tuned constants: coverage/tuning.md
      - Series: coverage/series.md
      - Any statistic: coverage/statistics.md
      - Comparisons and tests: coverage/comparisons.md
      - PCA: coverage/pca.md
      - Audit: coverage/audit.md
  - Speed:
      - Regression: speed/regression.md
      - Any statistic: speed/statistics.md
      - PCA: speed/pca.md
      - Start-up: speed/startup.md
      - Every feature: speed/sweep.md
  - Architecture: architecture.md

markdown_extensions:
  - tables
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            extensions: [docs/docstrings.py]
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
