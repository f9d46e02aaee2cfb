# These use the checkout's own .venv, which `python run_tests.py` makes.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/python -m ruff check --fix
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/python -m ruff format
        language: system
        types_or: [python, jupyter]
      - id: mypy
        name: mypy
        entry: .venv/bin/python -m mypy
        language: system
        types: [python]
        pass_filenames: false
      - id: no-outputs
        name: notebooks have no outputs, which could hold patient text
        entry: '"output_type":'
        language: pygrep
        types: [jupyter]
      - id: no-results
        name: stores, annotations and reports stay out of git
        entry: these folders can hold patient text
        language: fail
        files: ^(annotations|data|models|reports|store)/
