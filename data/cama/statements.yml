# Two model-written rewordings of each built-in domain's statement, as [affirmed, negated].
capitals:
  - ["{answer} is the capital of {subject}.", "{answer} is not the capital of {subject}."]
  - ["The capital city of {subject} is {answer}.", "The capital city of {subject} is not {answer}."]
translations:
  - ["The Spanish word '{subject}' means '{answer}'.", "The Spanish word '{subject}' does not mean '{answer}'."]
  - ["'{subject}' is Spanish for '{answer}'.", "'{subject}' is not Spanish for '{answer}'."]
numbers:
  - ["The {relation} of {subject} is {answer}.", "The {relation} of {subject} is not {answer}."]
  - ["{answer} is the {relation} of {subject}.", "{answer} is not the {relation} of {subject}."]
elements:
  - ["{answer} is the chemical symbol of {subject}.", "{answer} is not the chemical symbol of {subject}."]
  - ["The symbol for {subject} is {answer}.", "The symbol for {subject} is not {answer}."]
animals:
  - ["The {subject} is classed as {answer}.", "The {subject} is not classed as {answer}."]
  - ["The animal called the {subject} is {answer}.", "The animal called the {subject} is not {answer}."]
