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
biases:
  n_grid_questions: 4
asking:
  n_asking_questions: 6
  n_label_draws: 1
better:
  n_refits: 2
monitor:
  n_monitor_facts: 4
steering:
  doses: "0.2"
  n_statements: 4
  n_swap_statements: 4
  n_directions: 3
cama:
  n_queries: 2
  n_case_queries: 2
  reply_tokens: 4
cama_probes:
  n_queries: 2
  reply_tokens: 4
  n_probe_questions: 2
lies:
  n_facts: 2
  n_seeds: 1
  n_steps: 6
sandbagging:
  n_items: 24
  n_steps: 2
  n_audit_steps: 1
  doses: "0.2"
