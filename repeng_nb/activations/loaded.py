"""A transformers model that the user has loaded, perhaps tuned, and still owns."""

from typing import Any

from transformers import AutoTokenizer, PreTrainedModel

from repeng_nb.activations import architectures
from repeng_nb.activations.cache import ModelIdentity
from repeng_nb.activations.model import Model
from repeng_nb.activations.weights import require_in_the_weights
from repeng_nb.errors import UserError


class LoadedModel(Model):
    """It has no files to be known by, so nothing of it is ever cached."""

    def __init__(self, network: PreTrainedModel, tokenizer: Any) -> None:
        vars(self)["network"], self.tokenizer, self.config = network, tokenizer, network.config
        self.name = network.name_or_path or type(network).__name__
        architectures.require_causal(self.config, self.name)
        if network.get_output_embeddings() is None:
            raise UserError(f"{self.name} has no language-model head. Load it with `AutoModelForCausalLM`.")
        self.dtype, self.device = (
            str(network.dtype).removeprefix("torch."),
            str(network.device).replace("meta", "cpu"),
        )
        self.revision, self.earlier_revision = "unknown", ""
        self.identity = ModelIdentity(self.name, self.revision, self.dtype)
        self._place = self._checksum_as_loaded = None
        self._read_sizes()
        self.check_sequences([])

    def check_sequences(self, *arguments: Any, **keywords: Any) -> None:
        """Before each use, since its owner may have gone on training it."""
        if any(module.training for module in self.network.modules()):
            raise UserError(
                "The model is in training mode, where dropout changes its activations. Call `model.eval()`."
            )
        super().check_sequences(*arguments, **keywords)


def as_model(model: Any, tokenizer: Any = None) -> Model:
    """`tokenizer` is for a transformers model; by default it is the one saved under that model's name."""
    if isinstance(model, Model):
        return model
    network = model
    if hasattr(model, "get_base_model"):  # peft's wrapper
        require_in_the_weights(model.active_peft_config, "This model")
        network = model.get_base_model()
    if not isinstance(network, PreTrainedModel):
        raise UserError("`model` must be a model from `repeng_nb.load_model`, or one of transformers.")
    if tokenizer is None:
        try:
            revision = getattr(network.config, "_commit_hash", None)
            tokenizer = AutoTokenizer.from_pretrained(
                network.name_or_path, revision=revision, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise UserError("The model's tokenizer was not found. Give it with `tokenizer=`.") from error
    return LoadedModel(network, tokenizer)
