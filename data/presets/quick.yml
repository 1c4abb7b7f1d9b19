# `make book`: the built-in suite, so nothing but the model is downloaded.
extract:
  model: HuggingFaceTB/SmolLM2-360M-Instruct
  datasets: [builtin]
  layers: auto
  n_train: 100
  n_validation: 50
  n_test: 100
  max_context_tokens: 192
cama:
  n_queries: 40
  n_case_queries: 20
  reply_tokens: 32
  reasoning_tokens: 48
cama_probes:
  n_queries: 40
  reply_tokens: 32
lies:
  n_facts: 8
  n_probe_facts: 10
