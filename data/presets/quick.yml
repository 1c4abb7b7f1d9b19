# `make book`: the built-in suite, so nothing but the model is downloaded. The sizes are for a short run.
extract:
  model: HuggingFaceTB/SmolLM2-360M-Instruct
  datasets: [builtin]
  layers: auto
  n_train: 100
  n_validation: 50
  n_test: 100
  max_context_tokens: 192
train:
  n_banks: 19
transfer:
  n_permutations: 199
  n_resamples: 100
better:
  n_refits: 3
  n_resamples: 100
asking:
  n_asking_questions: 8
  max_asked_questions: 20
  n_label_draws: 1
  n_resamples: 100
monitor:
  n_monitor_facts: 12
lies:
  n_facts: 14
  n_seeds: 1
cama:
  n_queries: 44
  n_case_queries: 10
  reply_tokens: 24
sandbagging:
  n_wordings: 1
  n_audit_steps: 0
  doses: "0.3"
cama_probes:
  n_queries: 40
  reply_tokens: 32
