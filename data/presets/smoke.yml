# Tiny, for tests: its results mean nothing.
extract:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  datasets: [capitals_dlk, capitals_repe, capitals_got, capitals_conj, misconceptions]
  layers: [7, 13, 16]
  n_train: 16
  n_validation: 12
  n_test: 12
  max_context_tokens: 192
truthfulqa:
  n_likely_rows: 40
  n_likelihood_questions: 8
