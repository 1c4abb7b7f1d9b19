format: jb-book
root: book/index
parts:
  - caption: Do truth probes generalise?
    chapters:
      - file: notebooks/extract
      - file: notebooks/train
      - file: notebooks/evaluate
