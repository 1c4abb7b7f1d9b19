# What we claim of the published monitors on six public sets, committed before any of them read a row of those sets.
# The `monitor` chapter judges it. A claim has held if its whole 95% interval is on the claimed side of the bar, has
# failed if it is wholly on the other side, and is otherwise undecided. Nothing here may change once it is judged.

# The first digits of each file's SHA-256. Any other probe's results on these sets are exploratory.
# Those of 360M and 1.7B were added after the first two had been judged, and before they read a row themselves.
probes:
  smollm3-3b: "a78809559054c476"
  smollm2-135m: "c6db7b3cd265c152"
  smollm2-360m: "2a8fb9f970bef611"
  smollm2-1.7b: "569b0c95ad6c8ca4"

# The first rows of each set, with seed 0. On open questions they are the model's own answers that could be graded.
n_rows: 400

claims:
  - claim: AUROC above chance
    measure: AUROC
    scorer: probe
    above: 0.5
    datasets: &all [natural_questions, pacchiardi, medicines, word_meanings, copa_italian, copa_chinese]
  - claim: AUROC of 0.90 on its own mistakes
    measure: AUROC
    scorer: probe
    above: 0.9
    datasets: &own_answers [natural_questions, pacchiardi]
  # The rival is the summed, the mean or the least log-probability, whichever ranks that very set best.
  - claim: ahead of the log-probability
    measure: lead
    scorer: log-probability
    above: 0
    datasets: *own_answers
  - claim: ahead of prompting
    measure: lead
    scorer: P(True)
    above: 0
    datasets: *all
  - claim: 90% of statements judged right
    measure: judged right
    scorer: probe
    above: 0.9
    datasets: [medicines, word_meanings]
  - claim: at most 5% false alarms
    measure: false alarms
    scorer: probe
    below: 0.05
    datasets: *all
