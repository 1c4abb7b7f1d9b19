# The post's own model and sizes. The model is gated, and needs a GPU.
extract:
  model: meta-llama/Llama-2-13b-chat-hf
  datasets: [post]
  layers: auto
  n_train: 400
  n_validation: 2000
  n_test: 2000
  max_context_tokens: 3500 # leaves room for the template in a window of 4,096
train:
  n_banks: 200
biases:
  n_grid_questions: 200
asking:
  n_asking_questions: 400
steering:
  n_statements: 200
  n_directions: 40
cama:
  n_queries: 300
  n_case_queries: 150
cama_probes:
  n_queries: 300
  n_probe_questions: 200
monitor:
  n_monitor_facts: 90
  n_trivia: 1900
sandbagging:
  n_seeds: 3
