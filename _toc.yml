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
      - file: notebooks/monitor
      - file: notebooks/headline
  - caption: What can a model do?
    chapters:
      - file: notebooks/cama
      - file: book/manual/cama
  - caption: Reference
    chapters:
      - file: book/method
      - file: book/datasets
      - file: book/manual/own-data
      - file: book/manual/probes
      - file: book/manual/jupyterlab
      - file: book/manual/faults
      - file: book/manual/gpus
      - file: book/manual/performance
      - file: book/glossary
      - file: book/bibliography
