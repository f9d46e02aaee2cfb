# conda env create -f environment.yml && conda activate clinembed
name: clinembed
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  # conda takes the CPU build unless the machine has a GPU; pip alone would take CUDA on Linux.
  - pytorch>=2.9,<2.14  # as in pyproject.toml
  # Everything else is listed in pyproject.toml.
  - pip:
      - --editable .[dev]
