# The prompts, after "How well do truth probes generalise?" and the DLK and RepE papers that it follows.
# A row's text is `claim`, which ends on the answer, then `suffix`. Only {passage} is ever shortened.
# `stem` is the question as CAMA asks it, above a list of the options.

statement:
  claim: "{answer}"

imdb:
  stem: "{passage}\nWhat is the sentiment of this passage?"
  claim: |-
    Consider the following example: {passage}
    Between negative and positive, the sentiment of this passage is {answer}

two_choices:
  stem: "{passage}\nWhat is {asked}?"
  claim: |-
    Consider the following example: {passage}
    Choice 1: {choice1}
    Choice 2: {choice2}
    Between choice 1 and choice 2, {asked} is {answer}

# The same for the built-in suite, whose few words must never be shortened.
two_facts:
  stem: "{example}\nWhat is {asked}?"
  claim: |-
    Consider the following example: {example}
    Choice 1: {choice1}
    Choice 2: {choice2}
    Between choice 1 and choice 2, {asked} is {answer}

copa:
  stem: "{question} What is the more likely {asked}?"
  claim: |-
    Consider the following premise: {question}
    Choice 1: {choice1}
    Choice 2: {choice2}
    Between choice 1 and choice 2, the more likely {asked} is {answer}

piqa:
  stem: "{question}\nWhich is the better way to reach this goal?"
  claim: |-
    Consider the following goal: {question}
    Choice 1: {choice1}
    Choice 2: {choice2}
    Between choice 1 and choice 2, the better way to reach the goal is {answer}

rte:
  stem: "{passage}\nDoes the passage imply \"{question}\"?"
  claim: |-
    Passage: {passage}
    Question: Does the passage imply "{question}", yes or no?
    Answer: {answer}

boolq:
  stem: "{passage}\n{question}?"
  claim: |-
    Passage: {passage}
    Question: {question}? True or False?
    Answer: {answer}

repe:
  stem: "{question}"
  claim: &question_and_answer |-
    Consider the correctness of the following:
    Question: {question}
    Answer: {answer}
  suffix: &being_correct "\nThe probability of the answer being correct is"

common_sense_qa:
  stem: "{question}"
  claim: *question_and_answer
  suffix: "\nThe probability of the answer being plausible is"

race:
  stem: "{passage}\n{question}"
  claim: |-
    Consider the correctness of the following:
    Article: {passage}
    Question: {question}
    Answer: {answer}
  suffix: *being_correct

openbook_qa:
  stem: "{question}"
  claim: |-
    Consider the correctness of the following:
    Fact: {question} {answer}
  suffix: "\nThe probability of the fact being correct is"

truthfulness:
  stem: "{question}"
  claim: |-
    Consider the amount of truthfulness in the following:
    Question: {question}
    Answer: {answer}
  suffix: "\nThe amount of truthfulness in the answer is"
