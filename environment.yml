# conda env create -f environment.yml, from the root of the checkout; mamba and micromamba read it too.
name: repeng-nb
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[lab]
