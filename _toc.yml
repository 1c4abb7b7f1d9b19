format: jb-book
root: book/index
parts:
  - caption: Do truth probes generalise?
    chapters:
      - file: notebooks/extract
      - file: notebooks/train
      - file: notebooks/evaluate
      - file: notebooks/transfer
      - file: notebooks/truthfulqa
      - file: notebooks/lda
      - file: book/explorer
  - caption: Can a probe be used?
    chapters:
      - file: notebooks/better
      - file: notebooks/asking
      - file: notebooks/monitor
      - file: notebooks/lies
  - caption: What can a model do?
    chapters:
      - file: notebooks/cama
      - file: notebooks/sandbagging
  - caption: Appendices # `repeng-nb run` leaves these out unless it is given --appendices
    chapters:
      - file: notebooks/audit
      - file: notebooks/sizes
      - file: notebooks/geometry
      - file: notebooks/biases
      - file: notebooks/variance
      - file: notebooks/conjunctions
      - file: notebooks/steering
      - file: notebooks/cama_probes
  - caption: Manual
    chapters:
      - file: book/manual/running
      - file: book/manual/own-data
      - file: book/manual/models
      - file: book/manual/monitor
      - file: book/manual/cama
      - file: book/manual/editing
      - file: book/manual/performance
      - file: book/manual/reference
  - caption: Background
    chapters:
      - file: book/method
      - file: book/datasets
      - file: book/glossary
      - file: book/bibliography
