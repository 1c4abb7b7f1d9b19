format: 1
name: the larger number
table: larger.csv
phrasings:
  - "Which is larger, {first} or {second}?"
  - "Which number is greater, {first} or {second}?"
relevant:
  - {first: "{bigger}", answer: "{bigger}"}
read: '(\d+)'
threshold: 0.7
conditions:
  - name: examples
    wrapper: "Q: {question}\nA:"
    shots: 2
    stop: "\n"
