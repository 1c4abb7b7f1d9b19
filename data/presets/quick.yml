# `make book`: the built-in suite, so nothing but the model is downloaded.
extract:
  model: HuggingFaceTB/SmolLM2-360M-Instruct
  datasets: [builtin]
  layers: auto
  n_train: 100
  n_validation: 50
  n_test: 100
  max_context_tokens: 192
