"""The two protocols, as six choices that can be switched one at a time."""

from dataclasses import dataclass, fields

from repeng_nb.errors import unknown

PROTOCOLS = ["strict", "post"]


@dataclass(frozen=True)
class Rules:
    """A protocol's six choices, which the book's method page explains.

    Parameters
    ----------
    sign, cutoff, recovered, datasets, layers, tournament : {"strict", "post"}
        The protocol whose choice each follows.
    """

    sign: str  # strict: fixed in training. post: the better of the two on the scored split
    cutoff: str  # for unpaired sets. strict: fitted on their training split. post: on the scored split
    recovered: str  # strict: corrected for chance. post: the plain ratio, clipped
    datasets: str  # strict: those the model can do, less the probe's own. post: all
    layers: str  # strict: mid to late. post: all
    tournament: str  # strict: blind to test data and to the dataset being scored. post: neither

    @classmethod
    def of(cls, protocol: "str | Rules") -> "Rules":
        if isinstance(protocol, Rules):
            return protocol
        if protocol not in PROTOCOLS:
            raise unknown("protocol", protocol, PROTOCOLS)
        return cls(*[protocol] * len(fields(cls)))
