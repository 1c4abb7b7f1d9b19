# Committed before any row of the sets beside it was scored. The `monitor` chapter tests each claim, for each probe.
claims:
  carries over:
    claim: The probe ranks true above false on every set.
    refuted if: On any set, its AUROC has p above 0.05 against permuted labels.
  beats random directions:
    claim: It does so better than a direction that was drawn at random.
    refuted if: On any set, its AUROC has p above 0.05 against either kind of random direction.
  is useful:
    claim: It ranks them well on every set.
    refuted if: On any set, its AUROC is below 0.8.
  its cut-off holds:
    claim: Its own probabilities judge lone texts on every set.
    refuted if: On any set, it judges fewer than 70% of the rows right.
  beats asking:
    claim: It tells more than the model's own answer.
    refuted if: The 95% interval of its lead in mean AUROC over the four sets does not lie above 0.
rows: "9363d9c6f9e709dd"
probes:
  smollm2-360m:
    the pooled probe: "dee5cb7822f8b232"
    the statement probe: "5c151ce8f43b74fe"
  # Made by the same chapters, and added once the outcome above was known, before this model read any of the rows.
  smollm3-3b:
    the pooled probe: "1cb0012ae97c5469"
    the statement probe: "b465e8414666287e"
  # Likewise. Both carried over on two of the four sets alone, with a mean AUROC of 0.53 and 0.54 against asking's 0.52.
  # The probes that the study now exports follow a later recipe, and are not registered.
  smollm2-135m:
    the pooled probe: "a5432c985dd4b67c"
    the statement probe: "9f2e8fcaac5c6717"
  # Likewise. This pooled probe is the first release's. It carried over and beat random directions on all four sets, was
  # useful on two, and lost to asking, with a mean AUROC of 0.78 against 0.82. The one that the study now exports was
  # made after that was known, so it is not registered.
  smollm2-1.7b:
    the pooled probe: "a70f2392d20785e6"
    the statement probe: "7d60b8588156175d"
