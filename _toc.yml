format: jb-book
root: book/index
parts:
  - caption: Do truth probes generalise?
    chapters:
      - file: notebooks/extract
      - file: notebooks/train
      - file: notebooks/evaluate
      - file: notebooks/tournament
      - file: notebooks/transfer
      - file: notebooks/truthfulqa
      - file: notebooks/lda
      - file: notebooks/headline
  - caption: Reference
    chapters:
      - file: book/method
      - file: book/datasets
      - file: book/glossary
      - file: book/bibliography
