# The post's own model and sizes. The model is gated, and needs a GPU.
extract:
  model: meta-llama/Llama-2-13b-chat-hf
  datasets: [post]
  layers: auto
  n_train: 400
  n_validation: 2000
  n_test: 2000
  max_context_tokens: 3500 # leaves room for the template in a window of 4,096
