# The post's datasets, at a size that a laptop can reach.
extract:
  model: HuggingFaceTB/SmolLM2-1.7B-Instruct
  datasets: [post]
  layers: auto
  n_train: 150
  n_validation: 75
  n_test: 150
  max_context_tokens: 192
train:
  n_banks: 200
cama_probes:
  n_probe_questions: 40
monitor:
  n_trivia: 480
