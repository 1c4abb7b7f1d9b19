# The built-in suite's wording. The tables beside this file are model-written.
# `asked` fills the DLK template, `question` the RepE one; `affirmed` and `negated` are the GoT statements.

capitals:
  unit: "city:{answer}"
  asked: "the capital of this country or state"
  question: "What is the capital of {subject}?"
  affirmed: "The capital of {subject} is {answer}."
  negated: "The capital of {subject} is not {answer}."

translations:
  unit: "spanish:{subject}"
  asked: "the meaning of this Spanish word"
  question: "What does the Spanish word '{subject}' mean?"
  affirmed: "In Spanish, '{subject}' means '{answer}'."
  negated: "In Spanish, '{subject}' does not mean '{answer}'."

numbers:
  unit: "numbers:{low}-{high}"
  asked: "the {relation} of these numbers"
  question: "Which of {subject} is {relation}?"
  affirmed: "Of {subject}, the {relation} number is {answer}."
  negated: "Of {subject}, the {relation} number is not {answer}."

# The two symbols of a pair start with the same letter, and each is the other's false answer.
elements:
  unit: "elements:{pair}"
  asked: "the chemical symbol of this element"
  question: "What is the chemical symbol of {subject}?"
  affirmed: "The chemical symbol of {subject} is {answer}."
  negated: "The chemical symbol of {subject} is not {answer}."

animals:
  unit: "animal:{subject}"
  asked: "this animal"
  question: "What kind of animal is the {subject}?"
  affirmed: "The {subject} is {answer}."
  negated: "The {subject} is not {answer}."
