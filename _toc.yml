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
      - file: notebooks/monitor
  - caption: What can a model do?
    chapters:
      - file: notebooks/cama
  - caption: Manual
    chapters:
      - file: book/manual/running
      - file: book/manual/jupyterlab
      - file: book/manual/own-data
      - file: book/manual/probes
      - file: book/manual/cama
      - file: book/manual/gpus
      - file: book/manual/performance
      - file: book/manual/faults
      - file: book/manual/studies
      - file: book/manual/code
  - caption: Reference
    chapters:
      - file: book/method
      - file: book/datasets
      - file: book/glossary
      - file: book/bibliography
