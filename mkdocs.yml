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
  - First steps:
      - Tutorial: tutorial.md
      - Which method when: methods.md
      - Recipes: recipes.md
      - From other tools: migrating.md
      - Command line: command-line.md
  - Statistics and groups:
      - Any statistic: statistics.md
      - Comparisons and tests: comparisons.md
      - PCA: pca.md
  - Regression:
      - Regression: regression.md
      - Binary and count outcomes: glm.md
      - Panels and clusters: panels.md
      - An event study: event-study.md
      - Series: series.md
  - Reporting:
      - Tables: tables.md
      - Plots: plots.md
  - Checking:
      - Assumptions and limits: limits.md
      - Audit: audit.md
      - Simulation: simulation.md
  - In depth:
      - Regression's default: regression-default.md
      - Robust losses: regression-robust.md
      - Large data and Dask: scaling.md
      - Theory: theory.md
      - Published experiments: reproduce.md
  - Coverage:
      - Regression: coverage/regression.md
      - Binary and count outcomes: coverage/glm.md
      - Panels and clusters: coverage/panels.md
      - Series: coverage/series.md
      - Any statistic: coverage/statistics.md
      - Comparisons and tests: coverage/comparisons.md
      - PCA: coverage/pca.md
      - Audit: coverage/audit.md
      - Tuned constants: coverage/tuning.md
  - Speed:
      - Regression: speed/regression.md
      - Binary and count outcomes: speed/glm.md
      - Panels and clusters: speed/panels.md
      - Any statistic: speed/statistics.md
      - PCA: speed/pca.md
      - Start-up: speed/startup.md
      - Every feature: speed/sweep.md
  - Reference:
      - API: api.md
      - Glossary: glossary.md
      - Bibliography: bibliography.md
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
