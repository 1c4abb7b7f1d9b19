"""How long a preset's main chapters will take on this machine."""

import timeit

# The `quick` preset, as measured on two cores: see "The commands" in the manual's page on performance.
_SECONDS_WITHOUT_THE_MODEL = 230
_TERAFLOPS_OF_MODEL_TIME = 226  # the model's seconds, times that machine's `_flops`
_TOKENS, _WIDTH, _MLP_WIDTH = 1024, 960, 2560  # a pass through SmolLM2-360M


def forecast_run(preset: str | None, with_appendices: bool) -> str:
    """Say how long a new study will take. Only `quick` has been timed, so any other gets no forecast."""
    if preset != "quick":
        return ""
    minutes = (_SECONDS_WITHOUT_THE_MODEL + 1e12 * _TERAFLOPS_OF_MODEL_TIME / _flops()) / 60
    forecast = (
        f"The main chapters will take about {minutes:.0f} minutes on this processor, once the model is downloaded; "
        "less on a GPU, or if the cache already holds some of the work."
    )
    return f"{forecast} The appendices come on top." if with_appendices else forecast


def _flops() -> float:
    """Time a matrix product on the CPU, in the dtype that a new study would take there."""
    import torch

    from repeng_nb.activations.hardware import choose_dtype

    dtype = getattr(torch, choose_dtype("auto", "cpu"))
    stream, weights = torch.ones(_TOKENS, _WIDTH, dtype=dtype), torch.ones(_MLP_WIDTH, _WIDTH, dtype=dtype)
    seconds = min(timeit.repeat(lambda: torch.nn.functional.linear(stream, weights), number=1, repeat=10))
    return 2 * _TOKENS * _WIDTH * _MLP_WIDTH / seconds
