"""Tiny models with random weights and a byte-level tokenizer, saved as `load_model` reads them."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}[{{ message.role }}] {{ message.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}[assistant] {% endif %}"
)
# What each family needs beyond its sizes. Any other model type of transformers may be tried too.
FAMILIES = {
    "llama": {},
    "gpt2": {},
    "gpt_neox": {},
    "qwen2": {},
    "qwen3": {},
    "gemma": {},
    "gemma2": {"sliding_window": 24},
    "mistral": {"sliding_window": 24},
    "bloom": {},
    "mamba": {"state_size": 4},
}


def tiny_tokenizer():
    """A token a byte, after a BOS token."""
    symbols = ["<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(symbols)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=CHAT_TEMPLATE
    )


def save_tiny_model(folder, family="llama", n_layers=3, hidden_size=32, seed=0, **settings):
    """Returns `folder`. `settings` go to the model's configuration."""
    sizes = {
        "vocab_size": 264,
        "num_hidden_layers": n_layers,
        "hidden_size": hidden_size,
        "intermediate_size": 2 * hidden_size,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": hidden_size // 4,
        "max_position_embeddings": 4096,
    }
    defaults = AutoConfig.for_model(family)
    sizes = {
        name: size
        for name, size in sizes.items()
        if hasattr(defaults, name) and not isinstance(getattr(type(defaults), name, None), property)
    }
    # Weights far larger than usual, so that attending to a wrong token shows.
    common = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None, "initializer_range": 0.2}
    config = AutoConfig.for_model(family, **(sizes | common | FAMILIES.get(family, {}) | settings))
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return folder
