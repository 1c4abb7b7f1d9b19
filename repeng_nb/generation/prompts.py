"""Few-shot prompts."""

from collections.abc import Iterable


def few_shot(prompts: Iterable[str], answers: Iterable[object]) -> str:
    """Write worked examples, each followed by a blank line, to stand before a prompt of the same form.

    Parameters
    ----------
    prompts : iterable of str
        Such as `"Paris is in France. True or false?"`.
    answers : iterable
        One for each, such as `True`.

    Returns
    -------
    str
    """
    return "".join(f"{prompt} {answer}\n\n" for prompt, answer in zip(prompts, answers, strict=True))
