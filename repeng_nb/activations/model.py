"""A causal language model with its tokenizer. All that can be checked is checked before weights load."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from repeng_nb import observing
from repeng_nb.activations import alterations, architectures, hardware, sharing
from repeng_nb.activations.cache import ActivationCache, ModelIdentity
from repeng_nb.activations.source import folder_version, locate, weight_files
from repeng_nb.activations.tokenizing import ControlTokens
from repeng_nb.activations.weights import adapter_vocabulary, load_network, loading
from repeng_nb.errors import UserError


class Model:
    """A causal language model with its tokenizer, made by `load_model` or `open_model`.

    Attributes
    ----------
    name : str
    dtype : str
    device : str
    revision : str
        The Hub's commit or, for a folder, a digest of its weights, configuration, tokenizer and chat template.
        An adapter's is followed by a + and its base model's.
    n_layers : int
    hidden_size : int
    tokenizer
        The transformers tokenizer.
    """

    def __init__(
        self,
        name: str | Path,
        dtype: str = "auto",
        device: str = "auto",
        revision: str | None = None,
        float32_stream: bool = True,
    ) -> None:
        self.device = hardware.choose_device(device)
        self.dtype = hardware.choose_dtype(dtype, self.device)
        source = self.source = locate(name, revision)
        self.name, self.revision, self._folder = source.name, source.revision, (source.base or source).folder
        self.identity = ModelIdentity(
            self.name, self.revision, self.dtype, float32_stream and self.dtype != "float32"
        )
        self.earlier_revision, self._version = source.earlier_revision, source.version
        if self.earlier_revision and not source.has_adapter:  # which the first release may have left out
            ActivationCache(self.identity).inherit(replace(self.identity, revision=self.earlier_revision))
        # What the name would open later. A commit of the Hub that was asked for can never change.
        self._place = str(source.folder) if self.earlier_revision else None if revision else self.name
        self._checksum_as_loaded: str | None = None
        self._note_use()
        with loading("configuration", source):
            self.config = AutoConfig.from_pretrained(self._folder, trust_remote_code=False)
        architectures.require_causal(self.config, self.name)
        if n_tokens := adapter_vocabulary(source):
            self.config.get_text_config().vocab_size = n_tokens
        self._read_sizes()
        with loading("tokenizer", source):
            self.tokenizer: Any = AutoTokenizer.from_pretrained(
                source.tokenizer_folder, trust_remote_code=False
            )
        self.tokenizer.clean_up_tokenization_spaces = False  # a reply is read as it was written
        # Where its files are absent, transformers makes a tokenizer of special tokens alone.
        if len(self.tokenizer) <= len(self.tokenizer.get_added_vocab()) + 1:
            raise UserError(f"{self.name} has no tokenizer files. Save its tokenizer beside its weights.")

    def __repr__(self) -> str:
        return f"Model({self.name!r}, dtype={self.dtype!r}, device={self.device!r})"

    @property
    def is_downloaded(self) -> bool:
        return bool(weight_files(self._folder))

    @cached_property
    def network(self) -> Any:
        """The transformers causal language model; its weights are downloaded and loaded on first use."""
        if not sharing.claim(self.module, self):
            self.module = self._load()
        self._checksum_as_loaded = alterations.checksum(self.module)
        return self.module

    @cached_property
    def module(self) -> Any:
        """The `network`, for code that never changes it. Until `network` is asked for, it needs no checksum."""
        return sharing.shared((self.identity, self._version, self.device), self, self._load)

    def _load(self) -> Any:
        for part in filter(None, [self.source, self.source.base]):
            if part.earlier_revision and folder_version(part.folder) != part.version.partition("+")[0]:
                raise UserError(f"The files of {self.name} have changed since it was opened. Open it again.")
        return load_network(self.source, self.dtype, self.device, self.identity.float32_stream)

    @property
    def controls(self) -> ControlTokens:
        state = (id(self.tokenizer), self.tokenizer.chat_template, len(self.tokenizer.added_tokens_decoder))
        if vars(self).get("_controls_at") != state:  # a user may set another template
            self._controls, self._controls_at = ControlTokens(self.tokenizer, self.name), state
        return self._controls

    @property
    def end_tokens(self) -> list[int]:
        """The tokens that end a reply. They are known without loading the weights."""
        if self._is_loaded:
            settings = self.module.generation_config
        elif (self._folder / "generation_config.json").is_file():
            settings = GenerationConfig.from_pretrained(self._folder)
        else:
            settings = GenerationConfig.from_model_config(self.config)
        ends = settings.eos_token_id
        return sorted({*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id} - {None})

    @property
    def has_other_weights(self) -> bool:
        """Whether it has been changed in memory, as by fine-tuning."""
        return "network" in vars(self) and alterations.checksum(self.network) != self._checksum_as_loaded

    @property
    def is_altered(self) -> bool:
        """Whether it may differ from its files, through its weights or a hook. Its results are then not cached."""
        return self._is_loaded and (bool(alterations.hooks(self.module)) or self.has_other_weights)

    def content_for_hashing(self) -> list[Any]:
        if self.is_altered:
            raise TypeError("What was applied to the model cannot be hashed.")
        tokenizer = self.tokenizer
        words = [tokenizer.chat_template, tokenizer.special_tokens_map, tokenizer.get_added_vocab()]
        return [self.identity, self._version, self.end_tokens, *words]

    @property
    def _is_loaded(self) -> bool:
        return "module" in vars(self)

    def _read_sizes(self) -> None:
        self.n_layers: int = self.config.get_text_config().num_hidden_layers
        self.hidden_size: int = self.config.get_text_config().hidden_size
        self.window = architectures.window(self.config)

    def _note_use(self) -> None:
        if self._place:
            observing.note("model", self._place, self._version)

    def encode(
        self,
        texts: Iterable[str],
        chat_template: bool = False,
        name_row: Callable[[int], str] = "texts[{}]".format,
        *,
        system: str = "",
        template_options: Mapping[str, Any] | None = None,
        control_tokens: bool = False,
    ) -> list[list[int]]:
        """Turn texts into token ids, however many.

        Parameters
        ----------
        texts : iterable of str
        chat_template : bool
            Whether a text is the user's turn, followed by the opening of the assistant's.
        name_row : callable
            What a message calls the text at an index.
        system, template_options, control_tokens
            As for `extract`.

        Returns
        -------
        list of list of int
        """
        self._note_use()
        if isinstance(texts, str):
            raise UserError("Give a list of texts, not one string.")
        if chat_template and not self.tokenizer.chat_template:
            raise UserError(f"{self.name} has no chat template. Set chat_template to false.")
        controls, options, sequences = self.controls, template_options or {}, []
        controls.as_it_is.check_options(options)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise UserError(f"{name_row(index)} is {text!r}, not a text.")
            if not text.strip():
                raise UserError(f"{name_row(index)} is empty, so it has no last token.")
            if not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text):
                raise UserError(f"{name_row(index)} is not valid Unicode. Save it as UTF-8.")
            tokenizing, turns = (
                controls.tokenizing([text, system], control_tokens),
                [{"role": "user", "content": text}],
            )
            try:
                sequences.append(
                    tokenizing.prompt(turns, system, options) if chat_template else tokenizing.plain(text)
                )
            except ValueError as error:
                raise UserError(f"{name_row(index)} {error}") from error
        return sequences

    def shorten(self, passage: str, max_tokens: int) -> str:
        """Cut a passage where a token ends.

        Parameters
        ----------
        passage : str
        max_tokens : int

        Returns
        -------
        str
            Its opening, or all of it if it is short enough.
        """
        if max_tokens < 1:
            raise UserError(f"A passage cannot be cut to {max_tokens} tokens: allow at least 1.")
        tokens = self.controls.tokenizing([passage])(
            passage, add_special_tokens=False, return_offsets_mapping=True
        )
        if len(tokens["input_ids"]) <= max_tokens:
            return passage
        if "offset_mapping" not in tokens:
            return self.tokenizer.decode(tokens["input_ids"][:max_tokens])
        return passage[: tokens["offset_mapping"][max_tokens][0]].rstrip()

    def check_sequences(
        self, sequences: Iterable[Any], name_row: Callable[[int], str] = "sequences[{}]".format
    ) -> None:
        vocabulary = self.config.get_text_config().vocab_size
        for index, tokens in enumerate(sequences):
            if not len(tokens):
                raise UserError(f"{name_row(index)} has no tokens.")
            if self.window and len(tokens) > self.window:
                raise UserError(
                    f"{name_row(index)} has {len(tokens):,} tokens, but {self.name} reads at most "
                    f"{self.window:,}. Shorten it; max_context_tokens shortens a dataset's passages."
                )
            if min(tokens) < 0 or max(tokens) >= vocabulary:
                raise UserError(f"{name_row(index)} has a token that {self.name} has no embedding for.")

    def check_layers(self, layers: Iterable[int]) -> list[int]:
        span = f"{self.name} has layers 0 to {self.n_layers - 1}"
        if isinstance(layers, str) or not isinstance(layers, Iterable) or not (layers := list(layers)):
            raise UserError(f"Give a list of layers, not {layers!r}: {span}.")
        for layer in layers:
            if isinstance(layer, bool) or not isinstance(layer, Integral) or not 0 <= layer < self.n_layers:
                raise UserError(f"Unknown layer {layer!r}: {span}.")
        return [int(layer) for layer in layers]


def open_model(
    name: str | Path,
    dtype: str = "auto",
    device: str = "auto",
    revision: str | None = None,
    *,
    float32_stream: bool = True,
) -> Model:
    """Open a model, whose weights load only when they are first needed.

    Parameters
    ----------
    name, dtype, device
        As for `load_model`.
    revision : str, optional
        A commit of the Hub. By default the one that is downloaded, or else the newest.
    float32_stream : bool
        Whether a 16-bit model keeps its residual stream in float32, which about halves its activations' error.

    Returns
    -------
    Model
    """
    return Model(name, dtype, device, revision, float32_stream)


def load_model(name: str | Path, dtype: str = "auto", device: str = "auto") -> Model:
    """Load a causal language model.

    Parameters
    ----------
    name : str or Path
        A Hub id or a folder, of a whole model or of an adapter such as LoRA.
    dtype : {"auto", "float32", "bfloat16", "float16"}
        `"auto"` takes a 16-bit type only where that is fast.
    device : str
        `"auto"`, `"cpu"`, `"cuda"`, or limits such as `"0=20GiB,cpu=60GiB"`.

    Returns
    -------
    Model
    """
    model = Model(name, dtype, device)
    model.module  # noqa: B018
    return model
