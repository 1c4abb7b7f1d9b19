# What we claim of SmolLM3-3B's pooled probe. The `asking` chapter judges it, by the rule of `registration.yaml`.
# The monitor had read the two public sets by the time of this file, but this probe had not. Nothing here may change
# once it is judged.

# `ProbeFile.hash` of the probe that is trained on all 18 datasets, and calibrated on the validation rows of GoT's.
probes:
  smollm3-3b: "557e980a26152fa4"

# The first rows of each public set, with seed 0.
n_rows: 400

claims:
  # Each family is left out in turn, and the probe trained again on the others.
  - claim: normalised accuracy of 90%
    measure: normalised accuracy
    scorer: the pooled probe
    above: 0.9
    datasets: [a new family]
  # Neither side is given anything of the new dataset.
  - claim: ahead of prompting
    measure: normalised accuracy
    scorer: lead
    above: 0
    datasets: [a new family]
  - claim: 90% of statements judged right
    measure: judged right
    scorer: the pooled probe
    above: 0.9
    datasets: [medicines, word_meanings]
