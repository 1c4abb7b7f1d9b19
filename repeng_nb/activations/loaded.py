"""A transformers model that the user has loaded, perhaps tuned, and still owns."""

from typing import Any

from transformers import AutoTokenizer, PreTrainedModel

from repeng_nb.activations import architectures
from repeng_nb.activations.cache import ModelIdentity
from repeng_nb.activations.model import Model
from repeng_nb.activations.weights import require_weight_adapter
from repeng_nb.errors import UserError


class LoadedModel(Model):
    """A model that the user loaded. It has no files to identify it, so its results are never cached."""

    def __init__(self, network: PreTrainedModel, tokenizer: Any) -> None:
        vars(self).update(network=network, module=network)
        self.tokenizer, self.config = tokenizer, network.config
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
        self._place = None
        self._read_sizes()
        self.check_sequences([])

    @property
    def has_other_weights(self) -> bool:
        return True

    def check_sequences(self, *arguments: Any, **keywords: Any) -> None:
        """Also refuse a model in training mode. This runs before each use, as its owner may have trained it since."""
        if any(module.training for module in self.network.modules()):
            raise UserError(
                "The model is in training mode, where dropout changes its activations. Call `model.eval()`."
            )
        super().check_sequences(*arguments, **keywords)


def as_model(model: Any, tokenizer: Any = None) -> Model:
    """Wrap a transformers model as a `Model`. The tokenizer defaults to the one saved under the model's name."""
    if isinstance(model, Model):
        return model
    network = model
    if hasattr(model, "get_base_model"):  # peft's wrapper
        require_weight_adapter(model.active_peft_config, "This model")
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
